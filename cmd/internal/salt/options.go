package salt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/cmd/internal/connect"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// exitIncomplete is Salt's exit code for a missing target, function or list of arguments.
const exitIncomplete = 42

type options struct {
	connection connect.Flags
	output     output.Flags
	targeting  remote.Targeting
	input      optparse.Input

	static, async, preview, doc            bool
	verbose, showJID, summary, hideTimeout bool
	timeout, subset                        int
	queue                                  time.Duration
	separator, override                    string
	publish                                value.Map // what becomes JobRequest.Options

	batch, safeSize batchSize
	safeLimit       int
	batchWait       float64
	failhard        bool
}

func (o *options) parser() *optparse.Parser {
	p := &optparse.Parser{
		Name:  "salt",
		Usage: "[options] '<target>' <function> [arguments]",
		About: "Run a function on the nodes that a target picks, and print their results.",
		Example: "  salt '*' test.ping\n" +
			"  salt -G os:Debian state.apply nginx test=True\n" +
			"  salt --queue 2h --async 'ship*' pkg.upgrade",
	}
	o.separator, o.safeSize = ",", "8"
	p.Int(&o.timeout, "-t --timeout SECONDS", "How long to wait for a silent node (default 5). A running job is always waited for.")
	p.Bool(&o.static, "-s --static", "Print all results together, at the end.")
	p.Bool(&o.async, "--async", "Print the job's id and do not wait.")
	p.Func("--queue DURATION", "Hold the job this long (90s, 2h, 7d) for nodes that are away, locked or outside their window.", func(text string) (err error) {
		o.queue, err = duration.Parse(text)
		return err
	})
	p.Func("--override REASON", "As an admin, go past locks and closed windows. The reason is audited.", func(reason string) error {
		if o.override = reason; reason == "" {
			return errors.New("it needs a reason")
		}
		return nil
	})
	p.Int(&o.subset, "--subset N", "Run on N of the matching nodes, picked at random.")
	p.Bool(&o.preview, "--preview-target", "List the nodes that match, and send nothing.")
	p.Bool(&o.doc, "-d --doc --documentation", "Show the documentation of a module or function.")
	p.Bool(&o.verbose, "-v --verbose", "Print the job's id first, and name the failures in a summary.")
	p.Bool(&o.showJID, "--show-jid", "Print the job's id first.")
	p.Bool(&o.summary, "--summary", "End with a count of returns and failures.")
	p.Bool(&o.hideTimeout, "--hide-timeout", "Leave out the nodes that did not return.")
	p.String(&o.separator, "--args-separator TEXT", "What separates the arguments of several functions (default ',').")
	o.input.Declare(p)
	o.declareBatches(p)
	o.declarePublish(p)
	o.targeting.Declare(p)
	o.output.Declare(p)
	p.Bool(&o.output.OnlyChanges, "--output-diff", "Show only the states that changed or failed.")
	o.connection.Declare(p)
	p.Refuse("-p --progress", "a terminal shows a live count without it")
	p.Refuse("--start-event", "`brine job show` says which nodes have started")
	p.Refuse("--config-dump", "read the files in the config folder")
	return p
}

func (o *options) declareBatches(p *optparse.Parser) {
	p.Section("Batches")
	p.Func("-b --batch --batch-size SIZE", "Run on this many nodes at a time: a number, or a share such as 25%.", o.batch.set)
	p.Float(&o.batchWait, "--batch-wait SECONDS", "Wait this long after a node ends before starting another in its place.")
	p.Bool(&o.failhard, "--failhard", "Start no more nodes once one has failed.")
	p.Int(&o.safeLimit, "--batch-safe-limit N", "Run in batches if N or more nodes match.")
	p.Func("--batch-safe-size SIZE", "The size of those batches (default 8).", o.safeSize.set)
}

func (o *options) declarePublish(p *optparse.Parser) {
	p.Section("Passed to the nodes")
	text := func(word string) any { return word }
	for _, field := range [...]struct {
		names, key, help string
		read             func(string) any
	}{
		{"--return RETURNERS", "ret", "Also send the results to these returners.", text},
		{"--return_config NAME", "ret_config", "The returners' alternative configuration.", text},
		{"--return_kwargs MAP", "ret_kwargs", "Options for the returners.", saltargs.Value},
		{"--metadata MAP", "metadata", "Data to keep with the job, by which it can be found.", saltargs.Value},
		{"--module-executors LIST", "module_executors", "The executors that run the function.", saltargs.Value},
		{"--executor-opts MAP", "executor_opts", "Options for the executors.", saltargs.Value},
	} {
		p.Func(field.names, field.help, func(word string) error {
			if word != "" {
				o.publish.Set(field.key, field.read(word))
			}
			return nil
		})
	}
}

// configure applies the config options that stand for flags.
func (o *options) configure(config *value.Map) {
	o.showJID = o.showJID || value.Truthy(config.Get("show_jid"))
	o.summary = o.summary || value.Truthy(config.Get("cli_summary"))
	o.failhard = o.failhard || value.Truthy(config.Get("failhard"))
	o.hideTimeout = o.hideTimeout || config.Get("show_timeout") == false
}

func (o *options) checkCombination() error {
	switch batches := o.batch.given() || o.safeLimit > 1; {
	case o.async && o.static:
		return optparse.Usagef("--static waits for the results, which --async does not; give only one")
	case batches && (o.queue > 0 || o.subset > 0):
		return optparse.Usagef("batches cannot be combined with --queue or --subset")
	}
	return nil
}

// complete fills in the words that -d and --preview-target let one leave out.
func (o *options) complete(words []string) ([]string, error) {
	if o.doc {
		if len(words) == 0 {
			words = []string{"*"}
		}
		if len(words) == 1 || words[1] != "sys.doc" {
			words = slices.Insert(words, 1, "sys.doc")
		}
		if len(words) > 3 {
			return nil, optparse.Usagef("You can only get documentation for one method at one time.")
		}
	}
	switch {
	case len(words) == 0:
		return nil, &optparse.Exit{Code: exitIncomplete, Message: "\nCannot execute command without defining a target."}
	case len(words) == 1 && !o.preview:
		return nil, &optparse.Exit{Code: exitIncomplete, Message: "\nIncomplete options passed: name a function after the target."}
	}
	return words, nil
}

// request builds the job for a target, a function and its arguments. It also returns the keyword arguments.
func (o *options) request(target, function string, words []string) (client.JobRequest, *value.Map, error) {
	request := client.JobRequest{Selector: o.targeting.Selector(target), QueueSeconds: o.queue.Seconds(), Subset: o.subset, Override: o.override}
	request.Function = function
	var list []any
	var kwargs *value.Map
	if functions := strings.Count(function, ",") + 1; functions == 1 {
		list, kwargs = saltargs.Parse(words, o.input.NoParse...)
		list = saltargs.Join(list, kwargs)
	} else {
		groups, err := splitArguments(words, o.separator, functions)
		if err != nil {
			return request, nil, err
		}
		for _, group := range groups {
			list = append(list, value.NewList(saltargs.Join(saltargs.Parse(group, o.input.NoParse...))...))
		}
	}
	var err error
	if request.PackedArgs, err = value.Pack(value.NewList(list...)); err != nil {
		return request, nil, fmt.Errorf("encode the arguments: %w", err)
	}
	if o.publish.Len() > 0 {
		text, err := pyjson.Dump(&o.publish, pyjson.Options{})
		if err != nil {
			return request, nil, fmt.Errorf("encode the job's options: %w", err)
		}
		request.Options = []byte(text)
	}
	return request, kwargs, nil
}

// splitArguments shares words among several functions. Separators stand alone
// if there are just enough that do, and may otherwise be inside words.
func splitArguments(words []string, separator string, functions int) ([][]string, error) {
	alone := 0
	for _, word := range words {
		if word == separator {
			alone++
		}
	}
	groups := [][]string{nil}
	for _, word := range words {
		parts := []string{word}
		if word == separator || alone != functions-1 && separator != "" {
			parts = strings.Split(word, separator)
		}
		for i, part := range parts {
			if i > 0 {
				groups = append(groups, nil)
			}
			if part != "" || word == "" {
				groups[len(groups)-1] = append(groups[len(groups)-1], part)
			}
		}
	}
	if len(groups) != functions {
		problem := fmt.Sprintf("Cannot execute compound command: %d functions need as many lists of arguments with '%s' between them, not %d.", functions, separator, len(groups))
		return nil, &optparse.Exit{Code: exitIncomplete, Message: problem}
	}
	return groups, nil
}
