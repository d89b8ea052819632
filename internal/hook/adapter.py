"""Runs a Brine master's Python plugins on the installed Salt.

It answers one request a line on standard input; docs/reference/plugins.md has the protocol.
Salt's own loader finds the plugins, so they see what they saw under salt-master.
"""

from __future__ import annotations

import base64
import contextlib
import contextvars
import copy
import functools
import io
import json
import logging
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

Function = Callable[..., Any]
Message = dict[str, Any]

# Before Salt is imported, so that nothing that prints can reach the master's pipe.
REQUESTS, ANSWERS = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)

import salt.client
import salt.config
import salt.daemons.masterapi
import salt.exceptions
import salt.loader
import salt.pillar
import salt.runner
import salt.utils.args
import salt.utils.event

# Those of Salt's own runners that need no running salt-master.
STANDALONE_RUNNERS = ("http.", "nacl.", "sdb.", "winrepo.", "saltutil.sync_")
# A returner that raises one of these would do so at each try, and hold up all that follows.
RECORD_FAULTS = (AttributeError, LookupError, TypeError, ValueError)
# What JSON lacks travels under these keys; see tags.go.
PAIRS, BYTES = "__brine_pairs__", "__brine_bytes__"


def tag(value: object) -> object:
    """Give JSON a form for what it lacks."""
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return {BYTES: base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        pairs = [(tag(key), tag(item)) for key, item in value.items()]
        if all(isinstance(key, str) and key not in (PAIRS, BYTES) for key, _ in pairs):
            return dict(pairs)
        return {PAIRS: pairs}
    if isinstance(value, (list, tuple, set, frozenset, Iterator)):
        return [tag(item) for item in value]
    return value


def untag(found: Message) -> object:
    if BYTES in found:
        return base64.b64decode(found[BYTES])
    if PAIRS in found:
        return {tuple(k) if isinstance(k, list) else k: v for k, v in found[PAIRS]}
    return found


def send(message: Message) -> None:
    ANSWERS.write(json.dumps(tag(message), default=str).encode() + b"\n")
    ANSWERS.flush()


def receive() -> Message:
    message: Message = json.loads(REQUESTS.readline() or sys.exit(0), object_hook=untag)
    return message


def unmask_pillar() -> None:
    """Have pillar.get give values and not stars, as Salt 3008 does while it renders pillar."""
    with contextlib.suppress(ImportError):
        from salt.utils.secret import mask_pillar

        mask_pillar.set(False)


def call_master(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call one of Brine's runners, as the user who called this one."""
    send({"call": name, "args": args, "kwargs": kwargs})
    answer = receive()
    if "error" in answer:
        raise salt.exceptions.SaltClientError(answer["error"])
    return answer["return"]


class Client:
    """What the stand-ins for Salt's clients share."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def destroy(self) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"Brine's {type(self).__name__} has no method {name}")


class LocalClient(Client):
    """Runs jobs through Brine's gate."""

    def cmd(
        self,
        tgt: Any,
        fun: str,
        arg: Any = (),
        timeout: float | None = None,
        tgt_type: str = "glob",
        kwarg: Message | None = None,
        full_return: bool = False,
    ) -> Any:
        more = {"kwarg": kwarg or {}, "full_return": full_return}
        return call_master(
            "salt.execute", tgt, fun, arg, timeout or 0, tgt_type, **more
        )

    def cmd_iter(self, *args: Any, **kwargs: Any) -> Iterator[Message]:
        kwargs["full_return"] = True
        for node, result in self.cmd(*args, **kwargs).items():
            if result:
                yield {node: result}


class RunnerClient(Client):
    def cmd(
        self,
        fun: str,
        arg: Any = (),
        kwarg: Message | None = None,
        print_event: bool = False,
    ) -> Any:
        return call_master(fun, *(arg or ()), **(kwarg or {}))


class MasterEvent(Client):
    """Fires a runner's events on Brine's bus."""

    def fire_event(self, data: Message, tag: str, timeout: int = 0) -> bool:
        if not tag.startswith("salt/wheel/"):  # those may hold private keys
            call_master("event.send", tag, data)
        return True


class Runners(dict[str, Function]):
    """A runner's __salt__, in which every runner is called through Brine."""

    def __missing__(self, name: str) -> Function:
        return functools.partial(call_master, name)


class Progress:
    """A runner's __jid_event__."""

    def __init__(self, jid: str) -> None:
        self.jid = jid

    def fire_event(self, data: Message, tag: str) -> None:
        call_master("event.send", f"salt/run/{self.jid}/{tag}", data)


class Plugins:
    """Salt's loaders under one set of options."""

    def __init__(self, given: Message) -> None:
        salt.client.LocalClient = salt.client.get_local_client = LocalClient
        salt.runner.RunnerClient = RunnerClient
        self.given = given
        # Brine has read the files, which the other masters of a cluster may lack.
        known = {key: value for key, value in given.items() if value is not None}
        self.opts = salt.config.apply_master_config(copy.deepcopy(known))
        self.opts.update(grains={}, pillar={})
        salt.config.apply_sdb(self.opts)
        self.context: Message = {}  # the runners' __context__

    @functools.cached_property
    def utils(self) -> Any:
        return salt.loader.utils(self.opts)

    @functools.cached_property
    def modules(self) -> Any:
        opts = dict(self.opts, file_client="local")
        return salt.loader.minion_mods(opts, utils=self.utils)

    @functools.cached_property
    def runners(self) -> Any:
        return salt.loader.runner(self.opts, utils=self.utils, context=self.context)

    def compiler(self, request: Message) -> Any:
        """Make what Salt would render this node's pillar with."""
        opts = dict(self.opts, pillar=request.get("pillar", {}))
        return salt.pillar.Pillar(
            opts,
            request.get("grains", {}),
            request.get("id", opts["id"]),
            request.get("saltenv") or None,
            pillarenv=request.get("pillarenv") or None,
            extra_minion_data=request.get("extra"),
        )

    def find(self, request: Message) -> tuple[Any, Function]:
        """Give a request's plugin, and its loader or compiler."""
        kind, name = request["kind"], request["name"]
        owner: Any = None
        if kind in ("ext_pillar", "renderer"):
            owner = self.compiler(request)
            loader = owner.ext_pillars if kind == "ext_pillar" else owner.rend
        elif kind == "runner":
            loader = self.runners
        elif kind == "returner":
            loader = salt.loader.returners(self.opts, self.modules)
        elif kind == "master_tops":
            loader = salt.loader.tops(self.opts)
        elif kind == "outputter":
            loader = salt.loader.outputters(self.opts)
        else:
            loader, name = salt.loader.auth(self.opts), name + ".auth"
        if name not in loader:
            raise LookupError(self.why_missing(loader, name))
        if kind == "runner" and not is_standalone(name, loader[name]):
            raise LookupError("it is not available: Salt's own needs salt-master")
        return owner or loader, loader[name]

    @staticmethod
    def why_missing(loader: Any, name: str) -> str:
        lazy = getattr(loader, "_dict", loader)
        reason = getattr(lazy, "missing_modules", {}).get(name.partition(".")[0])
        return f"it did not load: {reason}" if reason else "it is not available"

    def answer(self, request: Message) -> Message:
        if request["kind"] in ("ext_pillar", "renderer"):
            unmask_pillar()
        owner, function = self.find(request)
        if request["op"] == "check":
            return {"return": True}
        self.context.pop("retcode", None)
        result = getattr(self, "call_" + request["kind"])(owner, function, request)
        return {"return": result, "retcode": self.context.get("retcode")}

    def call_ext_pillar(self, compiler: Any, _: Function, request: Message) -> Any:
        pillar, settings = request["pillar"], request["settings"]
        return compiler._external_pillar_data(pillar, settings, request["name"])

    def call_renderer(self, compiler: Any, render: Function, request: Message) -> Any:
        data, context = request["input"], request["context"]
        saltenv, sls = context.pop("saltenv"), context.pop("sls")
        if request["arguments"]:
            context["argline"] = request["arguments"]
        with tempfile.NamedTemporaryFile("w", suffix=".sls", encoding="utf-8") as file:
            if isinstance(data, str):
                file.write(data)
                file.flush()
                data = io.StringIO(data)
            context.update(tmplpath=file.name, renderers=compiler.rend)
            result = render(data, saltenv, sls, **context)
        return result.getvalue() if isinstance(result, io.StringIO) else result

    def call_master_tops(self, _: Any, top: Function, request: Message) -> Any:
        grains = request["grains"]
        return top(opts={"id": request["id"], "grains": grains}, grains=grains)

    def call_runner(self, _: Any, runner: Any, request: Message) -> Any:
        jid = request["jid"]
        names = {"__jid__": jid, "__jid_event__": Progress(jid)}
        names["__user__"] = request["user"]
        if not is_salts(runner):
            names["__salt__"] = Runners()
        sys.modules[runner.__module__].__dict__.update(names)
        with mock.patch.object(salt.utils.event, "MasterEvent", MasterEvent):
            return runner(*request["args"], **request["kwargs"])

    def call_returner(self, _: Any, returner: Function, request: Message) -> None:
        try:
            returner(*request["args"])
        except RECORD_FAULTS:
            batch = request["args"][0]
            if not isinstance(batch, list) or len(batch) == 1:
                logging.getLogger(request["name"]).exception("passed over a record")
                return
            for event in batch:  # so that only those at fault are lost
                self.call_returner(None, returner, {**request, "args": [[event]]})

    def call_outputter(self, _: Any, outputter: Function, request: Message) -> Any:
        return outputter(request["data"])

    def call_auth(self, loader: Any, auth: Function, request: Message) -> Any:
        user, password = request["username"], request["password"]
        if not auth(user, password):
            return None
        groups = request["name"] + ".groups"
        found = loader[groups](user, password=password) if groups in loader else []
        return {"groups": list(found or [])}


def salts_pillar(request: Message) -> Any:
    """Render a pillar from Salt's own reading of its config, with another cache.

    Without an id, only fetch the remotes of git_pillar into that cache.
    """
    opts = salt.config.master_config(request["opts"]["conf_file"])
    opts.update(cachedir=request["cachedir"], pillar_safe_render_error=False)
    if "id" not in request:
        for remotes in salt.daemons.masterapi.init_git_pillar(opts):
            remotes.fetch_remotes()
        return None
    compiler = salt.pillar.Pillar(opts, request["grains"], request["id"], None)
    return compiler.compile_pillar()


def is_salts(function: Function) -> bool:
    """Tell whether a plugin comes with Salt itself."""
    return ".int." in function.__module__


def is_standalone(name: str, runner: Function) -> bool:
    return not is_salts(runner) or name.startswith(STANDALONE_RUNNERS)


def explain(error: BaseException) -> str:
    """Word an exception, with the line that raised it."""
    if type(error) is LookupError or isinstance(error, salt.exceptions.SaltException):
        return str(error)
    last = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({last.filename}, line {last.lineno})"


def serve() -> None:
    plugins: Plugins | None = None
    while True:
        request = receive()
        try:
            if request["kind"] == "pillar":
                send({"return": salts_pillar(request)})
                continue
            if plugins is None or plugins.given != request["opts"]:
                plugins = Plugins(request["opts"])
            send(contextvars.copy_context().run(plugins.answer, request))
        except Exception as error:  # noqa: BLE001 - a plugin may raise anything
            send({"error": explain(error)})


if __name__ == "__main__":
    # The master logs all of this as warnings, and Salt's loggers let every level through.
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    layout = "%(levelname)s %(name)s: %(message)s"
    logging.basicConfig(format=layout, handlers=[handler], force=True)
    serve()
