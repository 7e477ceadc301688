"""The book's trunk: convolutions, a bidirectional LSTM, self-attention and a funnel."""

import torch
from torch import Tensor, nn

_HEADS = 8


class WindowTrunk(nn.Module):
    """[batch, steps, channels] to [batch, 32]."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        blocks: list[nn.Module] = []
        for before, after in ((channels, 64), (64, 128), (128, 64)):
            blocks += [nn.Conv1d(before, after, 3, padding=1), nn.BatchNorm1d(after), nn.ReLU(), nn.Dropout(0.15)]
        self.convolutions = nn.Sequential(*blocks)
        self.lstm = nn.LSTM(64, 256, num_layers=2, dropout=0.3, bidirectional=True, batch_first=True)
        self.attention = nn.MultiheadAttention(512, _HEADS, batch_first=True)
        self.norm = nn.LayerNorm(512)
        self.funnel = nn.Sequential(
            nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU()
        )

    def forward(self, windows: Tensor) -> Tensor:
        local = self.convolutions(windows.transpose(1, 2)).transpose(1, 2)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training and windows.is_cpu and has_bfloat16()):
            states = self.lstm(local)[0]
            attended = self._attend_from_last(states)
        return self.funnel(self.norm(states[:, -1].to(windows.dtype) + attended.to(windows.dtype)))

    def _attend_from_last(self, states: Tensor) -> Tensor:
        """The last row of self-attention, the only one used.

        With one query, the key projection can be applied to the query and the value projection to the weighted mean,
        so neither is computed for every step. The key bias shifts all scores alike, and drops out of the softmax.
        """
        query_weight, key_weight, value_weight = self.attention.in_proj_weight.chunk(3)
        query_bias, _, value_bias = self.attention.in_proj_bias.chunk(3)
        query = nn.functional.linear(states[:, -1], query_weight, query_bias).view(-1, _HEADS, 64)
        probes = query.transpose(0, 1) @ key_weight.view(_HEADS, 64, -1)
        shares = (probes.transpose(0, 1) @ states.transpose(1, 2) / 8).softmax(dim=2)
        values = (shares @ states).transpose(0, 1) @ value_weight.view(_HEADS, 64, -1).transpose(1, 2)
        return self.attention.out_proj(values.transpose(0, 1).flatten(1) + value_bias)


def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
