"""`monitor send`"""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.file_options import FilesArgument, with_read_options
from monitor.cli.options import Format, FormatOption, SettingsOption, UrlOption
from monitor.durations import format_duration
from monitor.errors import UserError
from monitor.files.options import ReadOptions

if TYPE_CHECKING:
    from monitor.events.batch import Batch
    from monitor.remote import Remote

app = typer.Typer()


@app.command()
@with_read_options
def send(
    files: FilesArgument,
    read_options: ReadOptions,
    shift: Annotated[
        bool, typer.Option("--shift", help="Move every timestamp by one constant, to end now.")
    ] = False,
    url: UrlOption = None,
    settings: SettingsOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Send the events in files to a daemon.

    Sending a file again counts nothing twice. Exits 2 if any row was rejected; the others are
    kept.
    """
    import msgspec

    from monitor.analysis.documents.reading import bad_rows, reading_notes
    from monitor.cli.connect import connect
    from monitor.cli.render import progress, show
    from monitor.document import Bullets, Paragraph
    from monitor.files.read import read_events
    from monitor.files.upload import upload
    from monitor.settings.load import load_settings

    policy = load_settings(settings).policy()
    with connect(url, settings) as remote:
        with progress("Reading"):
            events = read_events(files, read_options, policy)
        batch, notes = events.batch, reading_notes(events)
        if shift:
            batch = _shift(batch, policy.retention, remote, notes)
        with progress("Sending", len(batch)) as advance:
            receipt = upload(batch, policy, remote, advance)

    rejected = events.unusable + [events.bad_row(r.index, r.message) for r in receipt.rejected]
    rejected.sort(key=lambda row: (row.file, row.line))
    if receipt.ignored_fields:
        notes.append(f"The daemon's settings declare no {', '.join(receipt.ignored_fields)}")
    if not shift and any(rejection.reason == "too_old" for rejection in receipt.rejected):
        notes.append("To replay old data, --shift moves it so that it ends now")
    if rejected and not events.has_ticket_ids:
        notes.append(
            "Without ticket ids, every row of an edited file is a new ticket: "
            "send the corrected rows in a file of their own"
        )
    summary = (
        f"Read {events.rows:,} rows: {receipt.accepted:,} accepted, "
        f"{receipt.duplicates:,} duplicates, {receipt.corrected:,} corrected, "
        f"{len(rejected):,} rejected."
    )
    counts = {"rows": events.rows, "unscored": events.unscored, **msgspec.structs.asdict(receipt)}
    document = [Paragraph(summary), Bullets(notes), *bad_rows("Rejected rows", rejected)]
    show(format, document, counts | {"rejected": rejected, "notes": notes})
    if rejected:
        raise typer.Exit(2)


def _shift(batch: "Batch", retention: float, remote: "Remote", notes: list[str]) -> "Batch":
    from monitor.events.batch import MICROS, UNDATED
    from monitor.files.upload import earlier_shift, shift_to, shifted
    from monitor.remote import Unavailable

    if (batch.event_time == UNDATED).all():
        notes.append("There are no timestamps to shift")
        return batch
    earlier = None
    try:
        earlier = earlier_shift(batch, retention, remote)
    except Unavailable:
        raise
    except UserError as error:
        # A producer's token may write but not read.
        notes.append(f"If these events were shifted and sent before, they count again: {error}")
    micros = shift_to(batch, time.time()) if earlier is None else earlier
    way = f"{'back' if micros < 0 else 'forward'} by {format_duration(abs(micros) / MICROS)}"
    notes.append(f"Timestamps moved {way}{'' if earlier is None else ', as when first sent'}")
    return shifted(batch, micros)
