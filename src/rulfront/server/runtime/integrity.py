"""Check what cannot be made again against its hash: a fleet's batches, and the model in use."""

from rulfront.server.data import batch_files
from rulfront.server.models import Batch, Fleet, TroubleKind
from rulfront.server.runtime import troubles
from rulfront.server.training import model_files


def look_for_damage(fleet: Fleet) -> None:
    files = fleet.batch_set.filter(withdrawn_at=None).values_list("id", "file")
    damaged = fleet.batch_set.filter(pk__in=[number for number, file in files if not batch_files.is_whole(file)])
    found = {_subject(batch): str(batch_files.DamagedBatch(batch)) for batch in damaged}
    if fleet.in_use_id and not model_files.is_whole(fleet.in_use_id):
        found["model"] = str(model_files.DamagedModel(fleet.in_use_id))
    troubles.set_all(fleet, TroubleKind.DAMAGE, found)


def forget_damage(batch: Batch) -> None:
    troubles.clear(batch.fleet, TroubleKind.DAMAGE, _subject(batch))


def _subject(batch: Batch) -> str:
    return f"batch {batch.id}"
