"""Posts each alert to an HTTP address, in order, until it is taken."""

import json
import logging
import threading
import time
from base64 import b64encode
from collections import deque
from http.client import HTTPException
from urllib import request
from urllib.error import HTTPError

from clean_anomaly.streaming.address import check_host, public, without_login
from clean_anomaly.streaming.alerts import CLOSING_S, Alert
from clean_anomaly.streaming.failures import cause_of

log = logging.getLogger(__name__)

MOST_WAITING = 1000
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 10
_PASSING_REFUSALS = (404, 408, 425, 429)  # A 404 comes from a server that is still starting.


class Webhook:
    """An alert is given up after `patience_s`, or at once if the server says that it is wrong."""

    def __init__(
        self, address: str, pictures: bool, patience_s: float, timeout_s: float = 5
    ) -> None:
        check_host(address, "alerts.webhook")
        self._name, (self._address, login) = public(address), without_login(address)
        self._pictures, self._patience_s, self._timeout_s = pictures, patience_s, timeout_s
        self._headers = {"Content-Type": "application/json", "User-Agent": "clean-anomaly"}
        if login:
            self._headers["Authorization"] = f"Basic {b64encode(':'.join(login).encode()).decode()}"
        self._opener = request.build_opener(_NoRedirects)
        self._waiting: deque[tuple[str, bytes, float]] = deque()
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._cause: str | None = None
        threading.Thread(target=self._deliver, daemon=True).start()

    def send(self, alert: Alert) -> None:
        fields = alert.fields()
        if self._pictures:
            fields["picture"] = alert.picture and b64encode(alert.picture).decode()
        with self._changed:
            if len(self._waiting) >= MOST_WAITING:
                self._give_up(self._waiting[1], "too many alerts are waiting")
            self._waiting.append((str(alert), json.dumps(fields).encode(), time.monotonic()))
            self._changed.notify_all()

    def close(self) -> None:
        self._closing.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, CLOSING_S)
            while self._waiting:
                self._give_up(self._waiting[0], self._cause or "it does not answer in time")
            self._changed.notify_all()

    def _deliver(self) -> None:
        wait_s = _FIRST_WAIT_S
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing.is_set())
                if not self._waiting:
                    return
                entry = self._waiting[0]
            cause, is_final = self._post(entry[1])
            with self._changed:
                if entry not in self._waiting:
                    return
                if not cause:
                    self._waiting.popleft()
                    self._changed.notify_all()
                    if self._cause:
                        log.info(f"The webhook {self._name} takes alerts again.")
                elif is_final:
                    self._give_up(entry, cause)
                elif cause != self._cause:
                    log.warning(
                        f"The webhook {self._name} takes no alerts ({cause}). Trying again."
                    )
                self._cause, oldest = (
                    None if is_final else cause,
                    time.monotonic() - self._patience_s,
                )
                while self._cause and self._waiting and self._waiting[0][2] < oldest:
                    self._give_up(self._waiting[0], self._cause)
            if self._cause and self._closing.wait(wait_s):
                time.sleep(_FIRST_WAIT_S / 2)
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S) if self._cause else _FIRST_WAIT_S

    def _post(self, body: bytes) -> tuple[str | None, bool]:
        """Give why it has failed, if it has, and whether another try would be of no use."""
        try:
            asked = request.Request(self._address, body, self._headers)
            self._opener.open(asked, timeout=self._timeout_s).close()
        except HTTPError as error:
            error.close()
            return cause_of(error), error.code < 500 and error.code not in _PASSING_REFUSALS
        except (OSError, HTTPException, ValueError) as error:
            return cause_of(error), False
        return None, False

    def _give_up(self, entry: tuple[str, bytes, float], cause: str) -> None:
        self._waiting.remove(entry)
        self._changed.notify_all()
        log.warning(f"Not delivered to the webhook {self._name}: {entry[0]} ({cause}).")


class _NoRedirects(request.HTTPRedirectHandler):
    """A redirect would turn the post into a request without the alert, and count as a success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None
