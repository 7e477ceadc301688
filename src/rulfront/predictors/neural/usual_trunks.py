"""The two windowed networks that papers usually compare with, kept small enough for a laptop."""

from torch import Tensor, nn

# Each step's channels are first mixed down to this many, or the networks learn their training units' noise by heart.
_MIXED = 4


class CnnTrunk(nn.Module):
    """Three convolutions along time, then a dense layer: [batch, 30, channels] to [batch, 100]."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(channels, _MIXED, 1),
            nn.Conv1d(_MIXED, 32, 5),
            nn.ReLU(),
            nn.Conv1d(32, 32, 4, stride=2),
            nn.ReLU(),
            nn.Conv1d(32, 32, 4, stride=2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(0.3),
            nn.Linear(32 * 5, 100),
            nn.ReLU(),
        )

    def forward(self, windows: Tensor) -> Tensor:
        return self.layers(windows.transpose(1, 2))


class LstmTrunk(nn.Module):
    """One LSTM layer, then a dense layer on its last state: [batch, 30, channels] to [batch, 64]."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = nn.Linear(channels, _MIXED)
        self.lstm = nn.LSTM(_MIXED, 48, batch_first=True)
        self.dense = nn.Sequential(nn.Dropout(0.2), nn.Linear(48, 64), nn.ReLU())

    def forward(self, windows: Tensor) -> Tensor:
        return self.dense(self.lstm(self.mix(windows))[0][:, -1])
