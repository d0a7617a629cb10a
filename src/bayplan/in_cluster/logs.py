"""Logs as one JSON object a line, on stderr."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import msgspec

_logger = logging.getLogger("bayplan.controller")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        line = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        line |= getattr(record, "fields", {"logger": record.name})
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return msgspec.json.encode(line, enc_hook=str).decode()


def configure(level: str) -> None:
    """Libraries' warnings take the same form."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    _logger.setLevel(level.upper())


def _log(write: Callable[..., None], message: str, /, **fields: object) -> None:
    write(message, extra={"fields": fields})


debug = partial(_log, _logger.debug)
info = partial(_log, _logger.info)
warning = partial(_log, _logger.warning)
fault = partial(_log, _logger.exception)  # a bug of ours: logs the exception that is being handled
