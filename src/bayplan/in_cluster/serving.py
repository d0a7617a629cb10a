"""The process: health, metrics and the webhook are served until a signal comes."""

import asyncio
import signal
import ssl
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import prometheus_client
from aiohttp import web

from bayplan.in_cluster import logs
from bayplan.in_cluster.admission import Admission
from bayplan.in_cluster.controller import Controller
from bayplan.in_cluster.settings import Address, Settings
from bayplan.kube.document import InputError
from bayplan.live.transport import Transport

_LARGEST_REVIEW = 8 * 2**20  # the API server takes objects of up to 3 MiB
_DEFAULT_ADDRESSES = [Address("127.0.0.1", 8080), Address("127.0.0.1", 0)]  # on a laptop, 8080 is often taken


class Certificate:
    """The webhook's certificate, which follows its files as they are renewed."""

    def __init__(self, folder: str) -> None:
        self._files = Path(folder, "tls.crt"), Path(folder, "tls.key")
        self._loaded: list[bytes] = []
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            self._load()
        except OSError as error:
            raise InputError(f"tls.crt and tls.key cannot be used: {error.strerror}", folder) from None

    def refresh(self) -> None:
        try:
            self._load()
        except OSError as error:
            logs.warning("keeping the old certificate", error=error)

    def _load(self) -> None:
        content = [file.read_bytes() for file in self._files]
        if content != self._loaded:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*self._files)  # a bad pair spoils a context
            self.context.load_cert_chain(*self._files)
            self._loaded = content


def run(settings: Settings, transport: Transport) -> None:
    """Returns after SIGTERM or SIGINT. What no retry could cure is raised at the start, as an InputError."""
    transport.session()
    if transport.warning:
        logs.warning(transport.warning)
    asyncio.run(_serve(settings, Controller(settings, transport)))


async def _serve(settings: Settings, controller: Controller) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    certificate = Certificate(settings.tls_dir) if controller.admission and settings.tls_dir else None
    status_at = [settings.listen] if settings.listen else _DEFAULT_ADDRESSES
    async with AsyncExitStack() as stack:
        ports = {"port": await _listen(stack, _status(controller, stopping), status_at)}
        if certificate and controller.admission:
            webhook = _webhook(controller.admission)
            ports["webhookPort"] = await _listen(stack, webhook, [settings.webhook_listen], certificate.context)
        controller.start()
        logs.info("started", duties=[duty.name for duty in controller.duties], dryRun=settings.dry_run, **ports)
        while not stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), 2)
            if certificate:
                certificate.refresh()
        # The API server goes on calling the webhook until the Service has dropped this pod.
        await asyncio.gather(asyncio.to_thread(controller.stop), asyncio.sleep(settings.shutdown_delay))
    logs.info("stopped")


def _status(controller: Controller, stopping: asyncio.Event) -> web.Application:
    def verdict(problems: list[str]) -> web.Response:
        return web.Response(status=503 if problems else 200, text="\n".join(problems or ["ok"]) + "\n")

    async def healthz(_: web.Request) -> web.Response:
        """An API server that is away is no reason to restart."""
        return verdict([f"the thread {name} has died" for name in controller.dead_threads()])

    async def readyz(_: web.Request) -> web.Response:
        return verdict(["stopping"] if stopping.is_set() else controller.unready())

    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics)])
    return app


def _webhook(admission: Admission) -> web.Application:
    async def mutate(request: web.Request) -> web.Response:
        try:
            return web.json_response(admission.review(await request.read()))
        except (ValueError, RecursionError) as error:
            return web.Response(status=400, text=f"not an AdmissionReview: {error}\n")

    app = web.Application(client_max_size=_LARGEST_REVIEW)
    app.add_routes([web.post("/pod-ip", mutate)])
    return app


async def _listen(
    stack: AsyncExitStack, app: web.Application, choices: list[Address], tls: ssl.SSLContext | None = None
) -> int:
    """Takes the first address that is free, and returns its port."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    for at in choices:
        try:
            await web.TCPSite(runner, at.host or None, at.port, ssl_context=tls).start()
        except OSError as error:
            cause = f"cannot listen on {at.host}:{at.port}: {error.strerror}"
        else:
            return int(runner.addresses[0][1])
    raise InputError(cause)
