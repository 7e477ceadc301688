"""Upload tables, accept one that was held back, and withdraw them."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from rulfront.errors import CannotWrite, InputError
from rulfront.phrases import counted
from rulfront.server.data import batches
from rulfront.server.models import Batch, Fleet, Role, TroubleKind
from rulfront.server.web import messages
from rulfront.server.web.forms import UploadForm
from rulfront.server.web.views.common import acts, already_withdrawn, valid
from rulfront.server.web.wording import reworded


@acts(Role.PLANNER, back="set-up")
def upload(request: HttpRequest, fleet: Fleet) -> None:
    asked = valid(UploadForm(request.POST))
    if not request.FILES.getlist("files"):
        raise InputError("Choose a file first.")
    for file in request.FILES.getlist("files"):
        damaged = fleet.trouble_set.filter(kind=TroubleKind.DAMAGE).count()
        try:
            batch, is_new = batches.take_file(fleet, asked["holds"], file.name, file, str(request.user), asked["ids"])
        except CannotWrite:
            raise
        except InputError as error:
            messages.refuse(request, f"{reworded(error)} Nothing of this file was stored.")
        else:
            is_mended = fleet.trouble_set.filter(kind=TroubleKind.DAMAGE).count() < damaged
            messages.confirm(
                request, f"The stored copy of {batch.name} is mended." if is_mended else _stored(batch, is_new)
            )


def _stored(batch: Batch, is_new: bool) -> str:
    if batch.held:
        return f"{batch.name} is held back. Accept it or withdraw it, below."
    if not is_new:
        return f"These rows were already stored, from {batch.name}."
    stored = f"Stored {batch.name}: {counted(batch.rows, 'row')} of {batch.get_holds_display().lower()}."
    return " ".join([stored, *map(reworded, batch.notices[:3])])


@acts(Role.PLANNER, back="set-up")
def accept(request: HttpRequest, fleet: Fleet, number: int) -> None:
    if not batches.accept(batch := get_object_or_404(Batch, fleet=fleet, pk=number)):
        raise InputError(f"{batch.name} had already been accepted.")
    messages.confirm(request, f"{batch.name} now counts. To undo that, withdraw it under Set-up.")


@acts(Role.PLANNER, back="set-up")
def withdraw(request: HttpRequest, fleet: Fleet, number: int) -> None:
    if not batches.withdraw(batch := get_object_or_404(Batch, fleet=fleet, pk=number), str(request.user)):
        raise already_withdrawn(batch.name, batch)
    messages.confirm(request, f"Withdrew {batch.name}. Upload it again to bring it back.")
