"""Logs as one JSON object a line, on stderr."""

import logging
from datetime import UTC, datetime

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


def debug(message: str, /, **fields: object) -> None:
    _logger.debug(message, extra={"fields": fields})


def info(message: str, /, **fields: object) -> None:
    _logger.info(message, extra={"fields": fields})


def warning(message: str, /, **fields: object) -> None:
    _logger.warning(message, extra={"fields": fields})


def fault(message: str, /, **fields: object) -> None:
    """A bug of ours: logs the exception that is being handled."""
    _logger.exception(message, extra={"fields": fields})
