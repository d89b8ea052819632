package reaction

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// chunk reads one function of a reactor SLS.
type chunk struct {
	Action
	*held
	event    Event
	settings *value.Map // those that are yet to be read, with their stubs
	order    float64
}

func (c *chunk) read(key string, list any) (err error) {
	c.Client, c.Function, _ = strings.Cut(key, ".")
	if c.Client == "cmd" {
		c.Client = Local
	}
	if !slices.Contains([]string{Local, Runner, Wheel, Caller}, c.Client) {
		return fmt.Errorf("'%.80s' must begin with local, runner, wheel or caller, as local.state.apply does", key)
	}
	if err := c.gather(list); err != nil {
		return err
	}
	if c.Function == "" || strings.Contains(c.Function, stub) {
		return fmt.Errorf("'%s' must name one function, as local.state.apply does", c.Client+"."+c.Function)
	}
	if err := c.readOrder(); err != nil {
		return err
	}
	if c.Client == Local {
		if err := c.readTarget(); err != nil {
			return err
		}
	}
	return c.readArguments()
}

// gather reads the list under a function: dicts of settings, and perhaps the function's name.
func (c *chunk) gather(list any) error {
	items, isList := value.Items(list)
	if !isList && list != nil {
		return errors.New("its settings must be a list, with a dash before each")
	}
	c.settings = &value.Map{}
	for _, item := range items {
		if setting, ok := item.(*value.Map); ok {
			c.settings.Update(setting)
		} else if name, ok := item.(string); ok && c.Function == "" {
			c.Function = name
		} else {
			return fmt.Errorf("%.80s is no setting; write '- name: value'", value.Repr(item))
		}
	}
	return nil
}

func (c *chunk) take(name string) any {
	v, _ := c.settings.Delete(name)
	return v
}

func (c *chunk) readOrder() error {
	const unordered = math.MaxInt32
	switch order := c.fill(c.take("order")); order {
	case nil:
		c.order = unordered
	case "first":
	case "last":
		c.order = 3 * unordered
	default:
		n, ok := order.(int64)
		if !ok {
			return fmt.Errorf("order must be a number, first or last, not %.40s", value.Repr(order))
		}
		if c.order = float64(n); n < 0 {
			c.order += 3 * unordered
		}
	}
	return nil
}

func (c *chunk) readTarget() error {
	target := c.take("tgt")
	c.TargetType = value.Str(c.fill(cmp.Or(c.take("tgt_type"), c.take("expr_form"), any("glob"))))
	if c.event.fromNode() {
		if err := c.checkNames(target, c.TargetType == "list"); err != nil {
			return err
		}
	}
	target = c.fill(target)
	switch _, isList := value.Items(target); {
	case target == nil:
		return errors.New("a local reaction needs tgt: the nodes to run on")
	case isList && c.TargetType == "compound":
		c.Target = strings.Join(value.Strings(target), " ")
	case isList && c.TargetType == "list":
		c.Target = strings.Join(value.Strings(target), ",")
	case isList:
		return errors.New("tgt is a list; add '- tgt_type: list'")
	default:
		c.Target = value.Str(target)
	}
	c.Delimiter, _ = c.fill(c.take("delimiter")).(string)
	c.Options = &value.Map{}
	for _, name := range []string{"ret", "ret_config", "ret_kwargs", "metadata", "module_executors", "executor_opts"} {
		if option := c.take(name); option != nil {
			c.Options.Set(name, c.fill(option))
		}
	}
	c.take("timeout") // nobody waits for a reaction
	c.take("name")
	return nil
}

// readArguments takes args or else, in Salt's older style, arg and kwarg. There a
// runner or wheel function may also have its keywords among the settings.
func (c *chunk) readArguments() (err error) {
	args, positional, keywords := c.take("args"), c.take("arg"), c.take("kwarg")
	if args != nil {
		positional, keywords = nil, args
		if c.Client == Caller && !isDictList(args) {
			positional, keywords = args, nil
		}
	}
	named, err := c.keywords(keywords)
	if err != nil {
		return err
	}
	if c.Client == Runner || c.Client == Wheel {
		named.Update(c.settings)
	} else if c.settings.Len() > 0 {
		name, _ := c.settings.At(0)
		return fmt.Errorf("'%v' is not a setting of a %s reaction; put the function's arguments under args", name, c.Client)
	}
	if c.Client == Wheel && c.event.fromNode() {
		if err := errors.Join(c.checkNames(named.Get("match"), false), c.checkNames(positional, false)); err != nil {
			return err
		}
	}
	c.Kwargs.Update(c.fill(named).(*value.Map))
	c.Args, err = c.positional(positional, c.Kwargs)
	return err
}

func isDictList(v any) bool {
	items, _ := value.Items(v)
	return !slices.ContainsFunc(items, func(item any) bool { _, ok := item.(*value.Map); return !ok })
}

// keywords reads a dict, or a list of dicts. Either may be printed whole, but no item of the list.
func (c *chunk) keywords(given any) (*value.Map, error) {
	if p, printed := c.whole(given); printed {
		given = p.value()
	}
	if dict, ok := given.(*value.Map); ok || given == nil {
		return dict.Clone(), nil
	}
	items, isList := value.Items(given)
	if !isList || !isDictList(given) {
		return nil, errors.New("each of args must be written as '- name: value'; pass others in a list under arg")
	}
	named := &value.Map{}
	for _, item := range items {
		named.Update(item.(*value.Map))
	}
	return named, nil
}
