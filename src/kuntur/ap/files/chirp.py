"""Carrying out a job's Chirp commands. The execution point speaks the protocol, and keeps its open files."""

import errno

from aiohttp import web

from kuntur.ap.files.exchange import Caller, Exchange
from kuntur.classad import ParseError, parse_stored, unparse
from kuntur.model.errors import Refused
from kuntur.transfer.chores.chirp import ON_FILES, carry_out
from kuntur.transfer.chores.spool import make_private
from kuntur.transfer.faults import Fault, os_error
from kuntur.transfer.requests import Answer, Chirp, decode, encode


async def on_chirp(exchange: Exchange, request: web.Request) -> web.Response:
    caller = exchange.caller(request)
    line, _, data = (await request.read()).partition(b"\n")
    chirp = decode(line, Chirp)
    try:
        if chirp.command in ON_FILES:
            _require(caller, "WantRemoteIO")
            if caller.plan.ad.lookup("remotespooldir") is not None:  # where a parallel job's nodes meet
                folder = exchange.spool.folder(caller.attempt.job, caller.plan.owner)
                await caller.lane.agent.run(make_private, folder)
            return web.Response(body=await caller.lane.agent.run(carry_out, chirp, caller.plan.iwd, data))
        result = await _on_job(exchange, caller, chirp.command, *map(str, chirp.arguments))
    except OSError as error:
        return _answer(Answer(Fault(str(error.strerror), error.errno or errno.EIO)))
    except (ParseError, TypeError, ValueError, OverflowError) as error:
        return _answer(Answer(Fault(str(error), errno.EINVAL)))
    except Refused as refusal:
        return _answer(Answer(Fault(str(refusal), errno.EACCES)))
    return _answer(Answer(value=result))


def _answer(answer: Answer) -> web.Response:
    return web.Response(body=encode(answer) + b"\n")


def _require(caller: Caller, switch: str) -> None:
    """Each kind of command has its own attribute, for which want_io_proxy stands in."""
    ad = caller.plan.ad
    if not ad.boolean(switch, ad.boolean("WantIOProxy")):
        raise os_error(errno.EACCES)


async def _on_job(
    exchange: Exchange, caller: Caller, command: str, subject: str, value: str = ""
) -> str | None:
    if not command.endswith("_delayed"):
        _require(caller, "WantRemoteUpdates")
    match command.removesuffix("_delayed"):
        case "get_job_attr":
            stored = caller.plan.ad.lookup(subject.lower())
            return "UNDEFINED" if stored is None else unparse(stored, old=True)
        case "set_job_attr":
            await exchange.host.edit(caller.attempt.job, {subject: parse_stored(value, old=True)})
        case "ulog":
            await exchange.host.log(caller.attempt, subject)
        case _:
            raise os_error(errno.EINVAL)
    return None
