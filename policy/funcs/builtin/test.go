package builtin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type kwargsArgs struct {
	Kwargs *value.Map `arg:"kwargs,kwargs" help:"Any keyword arguments."`
}

type anyArgs struct {
	Args []any `arg:"args,rest" help:"Any arguments."`
	kwargsArgs
}

type echoArgs struct {
	Text any `arg:"text,required" help:"What to return."`
}

type dataArgs struct {
	Data any `arg:"data,required" help:"What to return."`
}

type retcodeArgs struct {
	Code int `arg:"code" default:"42" help:"The job's exit status."`
}

type exceptionArgs struct {
	Message string `arg:"message" default:"Test Exception" help:"The error's text."`
}

type raiseArgs struct {
	Name string `arg:"name,required" help:"Name of a Python exception."`
	Args []any  `arg:"args,rest" help:"The error's text."`
}

type assertionArgs struct {
	Assertion bool `arg:"assertion,required" help:"What must be true."`
}

type crossArgs struct {
	Func string `arg:"func,required" help:"Function to call."`
	Args any    `arg:"args" help:"List of its arguments."`
}

type tryArgs struct {
	Func        string `arg:"module,required" help:"Function to call."`
	ReturnError bool   `arg:"return_try_exception" help:"If it fails, return the error's text instead of None."`
	kwargsArgs
}

func testFuncs() []*funcs.Func {
	constant := func(name, doc string, result any) *funcs.Func {
		return funcs.Define(name, doc, func(*funcs.Call, funcs.None) (any, error) { return result, nil })
	}
	showArgs := func(name, doc string, show func(value.Tuple, *value.Map) (args, kwargs any)) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a anyArgs) (any, error) {
			args, kwargs := show(a.Args, a.published(c))
			return value.MapOf("args", args, "kwargs", kwargs), nil
		})
	}
	return []*funcs.Func{
		constant("test.ping", "Return True, to show that the node answers.", true),
		constant("test.true", "Return True.", true),
		constant("test.false", "Return False.", false),
		constant("test.version", "Return the release of Salt that the node follows.", funcs.SaltVersion),
		funcs.Define("test.echo", "Return the argument.", func(_ *funcs.Call, a echoArgs) (any, error) { return a.Text, nil }),
		funcs.Define("test.outputter", "Return the argument, to try an outputter on it.", func(_ *funcs.Call, a dataArgs) (any, error) { return a.Data, nil }),
		funcs.Define("test.kwarg", "Return the keyword arguments.", func(c *funcs.Call, a kwargsArgs) (any, error) { return a.published(c), nil }),
		showArgs("test.arg", "Return the arguments.", func(args value.Tuple, kwargs *value.Map) (any, any) { return args, kwargs }),
		showArgs("test.arg_repr", "Return the arguments as Python prints them.", func(args value.Tuple, kwargs *value.Map) (any, any) {
			return value.Repr(args), value.Repr(kwargs)
		}),
		showArgs("test.arg_type", "Return the Python types of the arguments.", argTypes),
		funcs.Define("test.arg_clean", "Return the arguments, without those that describe the job.", func(_ *funcs.Call, a anyArgs) (any, error) {
			return value.MapOf("args", value.Tuple(a.Args), "kwargs", a.Kwargs), nil
		}),
		funcs.Define("test.retcode", "Return True, with an exit status.", func(c *funcs.Call, a retcodeArgs) (any, error) {
			c.SetRetcode(a.Code)
			return true, nil
		}),
		funcs.Define("test.exception", "Fail.", func(_ *funcs.Call, a exceptionArgs) (any, error) { return nil, errors.New(a.Message) }),
		funcs.Define("test.raise_exception", "Fail in the name of an exception.", func(_ *funcs.Call, a raiseArgs) (any, error) {
			return nil, fmt.Errorf("%s: %s", a.Name, strings.Join(value.StrEach(a.Args), ", "))
		}),
		funcs.Define("test.assertion", "Fail unless the argument is true.", func(_ *funcs.Call, a assertionArgs) (any, error) {
			if !a.Assertion {
				return nil, errors.New("the assertion is false")
			}
			return nil, nil
		}),
		funcs.Define("test.cross_test", "Call another function.", func(c *funcs.Call, a crossArgs) (any, error) {
			args, _ := value.Items(a.Args)
			return c.Invoke(a.Func, args, nil)
		}),
		funcs.Define("test.try", "Call another function, and return None if it fails.", try),
		funcs.Define("test.get_opts", "Return the node's configuration.", configItems),
		funcs.Define("test.conf_test", "Return the option test.foo.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return configOption(c, configOptionArgs{Key: "test.foo"})
		}),
	}
}

// published adds the description of the job, as Salt does for **kwargs.
func (a kwargsArgs) published(c *funcs.Call) *value.Map {
	for key, detail := range c.Published.All() {
		a.Kwargs.Set("__pub_"+value.Str(key), detail)
	}
	return a.Kwargs
}

func argTypes(args value.Tuple, kwargs *value.Map) (any, any) {
	class := func(v any) string { return "<class '" + value.TypeName(v) + "'>" }
	classes := make([]string, len(args))
	for i, arg := range args {
		classes[i] = class(arg)
	}
	for key, arg := range kwargs.All() {
		kwargs.Set(key, class(arg))
	}
	return classes, kwargs
}

func try(c *funcs.Call, a tryArgs) (any, error) {
	result, err := c.Invoke(a.Func, nil, a.Kwargs)
	switch {
	case err == nil:
		return result, nil
	case a.ReturnError:
		return err.Error(), nil
	}
	return nil, nil
}
