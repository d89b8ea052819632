// Package browser drives Debian's Chromium as a person would: by the words on
// buttons and labels. Start at [Start]. Its tests are those of the web console.
package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/testbed/need"
)

const patience = 90 * time.Second

//go:embed hands.js
var hands string

// Browser is one tab. Each method waits until it can do its work, and fails the test if that never is.
type Browser struct {
	t      testing.TB
	ctx    context.Context
	faults *faults
}

// Start runs Chromium for the length of a test. It takes any certificate, so run it in a network of its own.
func Start(t testing.TB) Browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(need.Program(t, "chromium")),
		chromedp.NoSandbox, chromedp.DisableGPU, chromedp.IgnoreCertErrors, chromedp.WSURLReadTimeout(patience),
		// Otherwise each visit starts a process of its own.
		chromedp.Flag("disable-site-isolation-trials", true), chromedp.Flag("renderer-process-limit", "1"),
		chromedp.Flag("disable-features", "BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,Translate"))
	ctx, stopChromium := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := Browser{t, ctx, &faults{}}
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.faults.note(message)
		}
	})
	t.Cleanup(func() { closeTab(); stopChromium(); listening.Wait() })
	b.Look(Desk)
	return b
}

// For gives the tab to a subtest, with nobody logged in. The subtest fails if a
// script throws, or the content security policy refuses something.
func (b Browser) For(t testing.TB) Browser {
	b.t = t
	b.Open("about:blank")
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, cdp.Empty{})
	b.check(err)
	b.Look(Desk)
	t.Cleanup(func() {
		for _, fault := range b.faults.take() {
			t.Errorf("the browser reported %s", fault)
		}
	})
	return b
}

// Screen is a size and a colour scheme.
type Screen struct {
	Name          string
	Width, Height int64
	Scheme        string
}

// The screens that pages are looked at on.
var (
	Desk  = Screen{"light", 1280, 800, "light"}
	Night = Screen{"dark", 1280, 800, "dark"}
	Phone = Screen{"phone", 375, 740, "light"}
)

// Look changes the screen.
func (b Browser) Look(s Screen) {
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(s.Width, s.Height)))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.Scheme}},
	})
	b.check(err)
}

// Open loads an address.
func (b Browser) Open(url string) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, chromedp.Navigate(url)))
}

// Go moves to a page of the console, such as /jobs, and waits until that is drawn.
func (b Browser) Go(page string) {
	b.t.Helper()
	b.await("go", page)
	b.await("settled")
}

// Click clicks the link or button of that name, once nothing covers it.
func (b Browser) Click(name string) { b.t.Helper(); b.await("click", name) }

// Fill gives a value to the input with that label.
func (b Browser) Fill(label, value string) { b.t.Helper(); b.await("fill", label, value) }

// See waits until the page shows each of some texts, in that order. Runs of white space count as one space.
func (b Browser) See(texts ...string) { b.t.Helper(); b.await("sees", texts...) }

// Miss waits until the page does not show a text.
func (b Browser) Miss(text string) { b.t.Helper(); b.await("misses", text) }

// Type presses keys. As on a keyboard, and unlike with chromedp.KeyEvent, a page can keep one from typing its text.
func (b Browser) Type(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key) // down, the text if it has any, and up
		events[0].Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{events[0], events[len(events)-1]} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			b.check(err)
		}
	}
}

// Eval gives the value of a JavaScript expression or promise, as JSON.
func (b Browser) Eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(JSON.stringify)", chromedp.EvalAwaitPromise))
	b.check(err)
	return value
}

// Shoot saves a picture of the whole page, as PNG.
func (b Browser) Shoot(file string) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	b.check(err)
	b.check(os.WriteFile(file, picture, 0o600))
}

// await calls a function of hands.js until it gives true. An error may only mean that the page is loading.
func (b Browser) await(function string, args ...string) {
	b.t.Helper()
	list, _ := json.Marshal(append([]string{}, args...)) // texts always marshal
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for {
		done, err := chromedp.Run(ctx, chromedp.Evaluate[bool](fmt.Sprintf("{%s; %s(...%s)}", hands, function, list)))
		if done {
			return
		}
		if !wake.Sleep(ctx, 40*time.Millisecond) {
			b.t.Fatalf("gave up on %s %s (%v); the page shows %s", function, list, err, b.Eval("document.body.innerText"))
		}
	}
}

func (b Browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

type faults struct {
	mu   sync.Mutex
	list []string
}

// note keeps errors, but for the API's refusals, which tests provoke and pages show.
func (f *faults) note(m chromedp.ConsoleMessage) {
	if !m.IsException() && m.Type != chromedp.ConsoleError || m.Source == "network" && strings.Contains(m.URL, "/api/v1/") {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.list = append(f.list, fmt.Sprintf("%s (%s:%d)", m, m.URL, m.Line+1))
}

func (f *faults) take() (list []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	list, f.list = f.list, nil
	return list
}
