"""Evaluates one expression for each line of input; see oracle.go."""

import importlib
import json
import math
import sys


def main(expression: str, modules: list[str]) -> None:
    scope: dict[str, object] = {"inf": math.inf, "nan": math.nan}
    for module in modules:
        importlib.import_module(module)
        package = module.partition(".")[0]
        scope[package] = sys.modules[package]
    code = compile(expression, "expression", "eval")
    for line in sys.stdin:
        scope["x"] = eval(line, scope)
        try:
            answer = {"Repr": repr(eval(code, scope))}
        except Exception as error:  # noqa: BLE001 (any exception is an answer)
            answer = {"Error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
