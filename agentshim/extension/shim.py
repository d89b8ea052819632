"""Runs a tree's Python extensions and SLS for brine-agent.

It answers one request a line on standard input; docs/reference/extensions.md has the
protocol. It needs Python 3.9 and no library. Where the package salt is not
installed, it stands in for the parts of it that extensions commonly import.
"""

from __future__ import annotations

import collections
import copy
import functools
import importlib.util
import inspect
import json
import logging
import os
import shlex
import shutil
import sys
import tempfile
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Function = Callable[..., Any]
Message = dict[str, Any]

log = logging.getLogger("brine")


class SaltException(Exception):
    """The root of salt.exceptions."""

    def __init__(self, message: object = "", info: object = None) -> None:
        super().__init__(message)
        self.message = self.strerror = self.error = str(message)
        self.info = info


class CommandExecutionError(SaltException):
    """What a failed call into the agent raises."""


def plain(value: object) -> object:
    """Give JSON a form for what it lacks."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset, Iterator)):
        return list(value)
    return str(value)


class Agent:
    """The other end of the pipes, which print() and child processes never see."""

    def __init__(self) -> None:
        self.input = os.fdopen(os.dup(0), "rb")
        self.output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def send(self, message: Message) -> None:
        self.output.write(json.dumps(message, default=plain).encode() + b"\n")
        self.output.flush()

    def receive(self) -> Message:
        line = self.input.readline()
        if not line:
            sys.exit(0)
        message: Message = json.loads(line)
        return message

    def ask(self, message: Message) -> Any:
        self.send(message)
        answer = self.receive()
        if "error" in answer:
            exceptions = importlib.import_module("salt.exceptions")
            raise exceptions.CommandExecutionError(answer["error"])
        return answer["return"]


class Functions(Mapping[str, Function]):
    """__salt__, __states__ or __utils__: the extensions' own, then the agent's."""

    def __init__(self, remote: Callable[[str], Function | None]) -> None:
        self.own: dict[str, Function] = {}
        self.others: list[str] = []
        self.remote = remote

    def __getitem__(self, name: str) -> Function:
        function = self.own.get(name) or self.remote(name)
        if function is None:
            raise KeyError(name)
        return function

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*self.own, *self.others}))

    def __len__(self) -> int:
        return len({*self.own, *self.others})

    def __getattr__(self, module: str) -> types.SimpleNamespace:
        """Allow __salt__.cmd.run beside __salt__["cmd.run"]."""
        names = [name for name in self if name.startswith(module + ".")]
        if not names:
            raise AttributeError(module)
        return types.SimpleNamespace(**{n.partition(".")[2]: self[n] for n in names})


class Shim:
    def __init__(self) -> None:
        self.agent = Agent()
        self.folder = ""
        self.faults: dict[str, str] = {}
        self.loaded: set[str] = set()
        self.prepared: set[str] = set()
        self.modules: list[types.ModuleType] = []
        self.tables = {
            "modules": Functions(self.remote_function),
            "states": Functions(self.remote_state),
            "utils": Functions(lambda _: None),
            "grains": Functions(lambda _: None),
            "returners": Functions(lambda _: None),
            "beacons": Functions(lambda _: None),
        }
        self.dunders: Message = {
            "__salt__": self.tables["modules"],
            "__states__": self.tables["states"],
            "__utils__": self.tables["utils"],
            "__context__": {},
        }

    def remote_function(self, name: str) -> Function | None:
        if name not in self.tables["modules"].others:
            return None
        return lambda *args, **kwargs: self.agent.ask(
            {"call": name, "args": args, "kwargs": kwargs}
        )

    def remote_state(self, function: str) -> Function:
        return lambda name, **kwargs: self.agent.ask(
            {"state": function, "kwargs": {"name": name, **kwargs}}
        )

    def serve(self) -> None:
        while True:
            request = self.agent.receive()
            try:
                self.enter(request)
                answer = {"return": getattr(self, "do_" + request["op"])(request)}
                if "retcode" in self.dunders["__context__"]:
                    answer["retcode"] = self.dunders["__context__"].pop("retcode")
                self.agent.send(answer)
            except Exception as error:  # noqa: BLE001 - an extension may raise anything
                self.agent.send({"error": explain(error)})

    def enter(self, request: Message) -> None:
        """Show every module the node as this request has it."""
        self.folder = request["folder"]
        self.tables["modules"].others = request["functions"]
        opts = dict(request["opts"], grains=request["grains"], pillar=request["pillar"])
        opts["test"] = request.get("test", opts.get("test", False))
        self.dunders.update(
            __opts__=opts,
            __grains__=request["grains"],
            __pillar__=request["pillar"],
            __env__=request.get("saltenv", "base"),
            __low__=request.get("low", {}),
            __instance_id__=str(os.getpid()),
        )
        for module in self.modules:
            vars(module).update(self.dunders)

    def load(self, *kinds: str) -> None:
        for kind in ("utils", *kinds):
            folder = os.path.join(self.folder, kind)
            if kind in self.loaded or not os.path.isdir(folder):
                continue
            self.loaded.add(kind)
            sys.path.append(folder)
            for entry in sorted(os.listdir(folder)):
                name, path = os.path.splitext(entry)[0], os.path.join(folder, entry)
                if os.path.isdir(path):
                    path = os.path.join(path, "__init__.py")
                if name[0] in "._" or not (
                    path.endswith(".py") and os.path.isfile(path)
                ):
                    continue
                try:
                    self.load_file(kind, name, path)
                except (Exception, SystemExit) as error:  # noqa: BLE001
                    self.faults[f"{kind}/{entry}"] = explain(error)

    def load_file(self, kind: str, name: str, path: str) -> None:
        spec = importlib.util.spec_from_file_location(f"ext_{kind}_{name}", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        members = vars(module)
        members.update(self.dunders)
        self.modules.append(module)
        spec.loader.exec_module(module)
        if inspect.isfunction(members.get("__init__")):
            members["__init__"](self.dunders["__opts__"])
        if "__virtual__" in members:
            verdict = members["__virtual__"]()
            verdict, reason = verdict if isinstance(verdict, tuple) else (verdict, "")
            if not verdict:
                log.debug("%s does not apply to this host: %s", path, reason)
                return
            if isinstance(verdict, str):
                name = verdict
            else:
                name = members.get("__virtualname__", name)
        aliases = members.get("__func_alias__", {})
        for key, member in sorted(members.items()):
            if key.startswith("_") or not inspect.isfunction(member):
                continue
            if member.__module__.startswith(spec.name) or kind != "grains":
                self.tables[kind].own[f"{name}.{aliases.get(key, key)}"] = member

    def do_describe(self, _: Message) -> Message:
        self.load("modules", "states", "returners", "beacons")
        offers: Message = {"faults": self.faults}
        for kind in ("modules", "states"):
            own = self.tables[kind].own
            offers[kind] = {name: inspect.getdoc(own[name]) or "" for name in own}
        for kind in ("returners", "beacons"):
            names = (name.partition(".") for name in self.tables[kind].own)
            offers[kind] = {module: "" for module, _, f in names if f == kind[:-1]}
        return offers

    def do_grains(self, request: Message) -> Message:
        self.load("grains")
        grains: Message = {}
        for name, function in self.tables["grains"].own.items():
            try:
                if "grains" in inspect.signature(function).parameters:
                    more = function(grains={**request["grains"], **grains})
                else:
                    more = function()
                grains.update(more if isinstance(more, dict) else {})
            except Exception as error:  # noqa: BLE001
                self.faults[name] = explain(error)
        for name, fault in self.faults.items():
            log.error("%s gave no grains: %s", name, fault)
        return grains

    def do_call(self, request: Message) -> Any:
        self.load("modules")
        function = self.tables["modules"].own[request["function"]]
        kwargs = request["kwargs"]
        if inspect.getfullargspec(function).varkw:
            kwargs.update({"__pub_" + key: v for key, v in request["job"].items()})
        return function(*request["args"], **kwargs)

    def do_return(self, request: Message) -> None:
        self.load("modules", "returners")
        self.tables["returners"].own[request["name"] + ".returner"](request["record"])

    def do_beacon(self, request: Message) -> Any:
        self.load("modules", "beacons")
        own, name = self.tables["beacons"].own, request["name"]
        if name + ".validate" in own:
            valid, reason = own[name + ".validate"](request["config"])
            if not valid:
                raise SaltException(reason)
        return own[name + ".beacon"](request["config"])

    def do_state(self, request: Message) -> Any:
        self.load("modules", "states")
        own, module = self.tables["states"].own, request["function"].partition(".")[0]
        function, prepare = own[request["function"]], own.get(module + ".mod_init")
        if prepare and module not in self.prepared and prepare(request["low"]):
            self.prepared.add(module)
        kwargs = request["kwargs"]
        spec = inspect.getfullargspec(function)
        if not spec.varkw and "sfun" not in spec.args:
            kwargs.pop("sfun", None)
        return function(**kwargs)

    def do_render(self, request: Message) -> Any:
        self.load("modules")
        context = request["context"]
        scope: Message = dict(self.dunders, __name__="sls")
        for name in ("salt", "grains", "pillar", "opts"):
            scope[name] = scope[f"__{name}__"]
        scope.update(
            context, __env__=context.get("saltenv"), __sls__=context.get("sls")
        )
        code = compile(request["source"], context.get("tplfile", "<sls>"), "exec")
        exec(code, scope)  # noqa: S102 - running the tree's code is the point
        if "run" not in scope:
            raise SaltException("it defines no function run()")
        return scope["run"]()


def explain(error: BaseException) -> str:
    """Word an exception, with the extension's line that raised it."""
    if any(kind.__name__ == "SaltException" for kind in type(error).__mro__):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if f.filename != "brine-shim" and f.filename[0] != "<"]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def to_str(text: str | bytes, encoding: str | None = None) -> str:
    return text.decode(encoding or "utf-8") if isinstance(text, bytes) else text


def to_bytes(text: str | bytes, encoding: str | None = None) -> bytes:
    return text.encode(encoding or "utf-8") if isinstance(text, str) else text


def update(into: Message, other: Message, merge_lists: bool = False) -> Message:
    """Merge other into a dict, at every depth."""
    for key, new in other.items():
        old = into.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            update(old, new, merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            into[key] = old + [item for item in new if item not in old]
        else:
            into[key] = copy.deepcopy(new)
    return into


def merge(
    one: Message, other: Message, strategy: str = "smart", merge_lists: bool = False
) -> Message:
    """Merge two dicts into a new one."""
    if strategy not in ("smart", "recurse"):
        raise SaltException(f"the merge strategy {strategy} needs the package salt")
    return update(copy.deepcopy(one), other, merge_lists)


def compare_dicts(old: Message | None = None, new: Message | None = None) -> Message:
    """Describe a difference as a state's changes do."""
    before, after = old or {}, new or {}
    return {
        key: {"old": before.get(key, ""), "new": after.get(key, "")}
        for key in {**before, **after}
        if key not in before or key not in after or before[key] != after[key]
    }


def decode(data: Any, encoding: str | None = None) -> Any:
    """Turn bytes into text, at every depth."""
    if isinstance(data, Mapping):
        return {decode(k, encoding): decode(v, encoding) for k, v in data.items()}
    if isinstance(data, (list, tuple)):
        return type(data)(decode(item, encoding) for item in data)
    return to_str(data, encoding) if isinstance(data, bytes) else data


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def mkstemp(prefix: str = "__salt.tmp.", **options: Any) -> str:
    handle, path = tempfile.mkstemp(prefix=prefix, **options)
    os.close(handle)
    return str(path)


def traverse(data: Any, key: str, default: Any = None, delimiter: str = ":") -> Any:
    """Follow a path through dicts and lists."""
    try:
        for step in key.split(delimiter):
            data = data[int(step) if isinstance(data, list) else step]
    except (LookupError, TypeError, ValueError):
        return default
    return data


def stand_in_for_salt(agent: Agent) -> None:
    def call(name: str, *args: object, **kwargs: object) -> Any:
        return agent.ask({"call": name, "args": args, "kwargs": kwargs})

    def load_yaml(source: Any) -> Any:
        text = source.read() if hasattr(source, "read") else source
        return call("slsutil.deserialize", "yaml", to_str(text))

    def dump_yaml(data: object, stream: Any = None, **options: object) -> Any:
        text = call("slsutil.serialize", "yaml", data, **options) + "\n"
        return stream.write(text) if stream else text

    errors: Message = {e.__name__: e for e in (SaltException, CommandExecutionError)}
    for kind in ("CommandNotFound", "Minion", "SaltInvocation", "SaltRender"):
        errors[kind + "Error"] = type(kind + "Error", (SaltException,), {})
    contents: dict[str, Message] = {
        "salt": {},
        "salt.exceptions": errors,
        "salt.utils": {},
        "salt.utils.args": {
            "shlex_split": shlex.split,
            "clean_kwargs": lambda **all: {
                k: v for k, v in all.items() if k[:2] != "__"
            },
        },
        "salt.utils.beacons": {
            "list_to_dict": lambda config: {k: d[k] for d in config for k in d}
        },
        "salt.utils.data": {
            "compare_dicts": compare_dicts,
            "decode": decode,
            "is_true": is_true,
            "traverse_dict": traverse,
            "traverse_dict_and_list": traverse,
        },
        "salt.utils.decorators": {"memoize": functools.cache},
        "salt.utils.dictupdate": {"merge": merge, "update": update},
        "salt.utils.files": {"fopen": open, "mkstemp": mkstemp},
        "salt.utils.http": {"query": functools.partial(call, "http.query")},
        "salt.utils.json": {
            n: getattr(json, n) for n in ("load", "loads", "dump", "dumps")
        },
        "salt.utils.odict": {"OrderedDict": collections.OrderedDict},
        "salt.utils.path": {
            "join": os.path.join,
            "os_walk": os.walk,
            "which": shutil.which,
            "which_bin": lambda names: next(
                filter(None, map(shutil.which, names)), None
            ),
        },
        "salt.utils.platform": {
            "is_linux": lambda: sys.platform.startswith("linux"),
            "is_darwin": lambda: sys.platform == "darwin",
            "is_windows": lambda: sys.platform == "win32",
            "is_freebsd": lambda: sys.platform.startswith("freebsd"),
            "is_sunos": lambda: sys.platform.startswith("sunos"),
            "is_proxy": lambda: False,
        },
        "salt.utils.stringutils": {
            "to_str": to_str,
            "to_unicode": to_str,
            "to_bytes": to_bytes,
        },
        "salt.utils.versions": {
            "version_cmp": lambda one, other: call("pkg.version_cmp", one, other),
            "warn_until": lambda *_, **__: None,
        },
        "salt.utils.yaml": {
            "load": load_yaml,
            "safe_load": load_yaml,
            "dump": dump_yaml,
            "safe_dump": dump_yaml,
        },
    }
    for name, members in contents.items():
        module = sys.modules[name] = types.ModuleType(name)
        vars(module).update(members, __path__=[])
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)


if __name__ == "__main__":
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    shim = Shim()
    if not importlib.util.find_spec("salt"):
        stand_in_for_salt(shim.agent)
    shim.serve()
