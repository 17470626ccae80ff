"""What a watch tells of an event, and what it tells it to."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from clean_anomaly.events.rule import Event

CLOSING_S = 3
"""How long a receiver has to take what is left, when the watch ends."""


@dataclass(frozen=True)
class Alert:
    """The start or the end of an event.

    Attributes:
        cause: What a camera fault is.
        picture: The snapshot as a JPEG.
    """

    stage: Literal["start", "end"]
    id: str
    camera: str
    event: Event
    moment: datetime
    cause: str | None = None
    snapshot: Path | None = None
    clip: Path | None = None
    picture: bytes | None = field(default=None, repr=False)

    def fields(self) -> dict[str, Any]:
        event = self.event
        return {
            "event": self.stage,
            "time": self.moment.isoformat(timespec="milliseconds"),
            "start_s": round(event.start_s, 3),
            "end_s": round(event.end_s, 3) if self.stage == "end" else None,
            "peak_score": event.peak_score,
            "id": self.id,
            "camera": self.camera,
            "kind": event.kind,
            "cause": self.cause,
            "box": event.box,
            "snapshot": self.snapshot and str(self.snapshot),
            "clip": self.clip and str(self.clip),
        }

    def __str__(self) -> str:
        return f"the {self.stage} of {self.id}"


class Receiver(Protocol):
    def send(self, alert: Alert) -> None:
        """Return at once, whatever the receiver does. Any thread may call this."""

    def close(self) -> None:
        """Wait up to `CLOSING_S`, and then name what has not been delivered."""
