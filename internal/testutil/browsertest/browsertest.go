// Package browsertest drives a real Chromium for a test, with real clicks and
// keys, and records the page's network requests and errors.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"weir/internal/testutil/must"
)

// Page is the only tab of a dedicated browser process. A failed action ends the test.
type Page struct {
	t   testing.TB
	ctx context.Context

	mu            sync.Mutex
	errorMessages []string
	requests      []string
}

// Open starts the chromium on PATH, in English and in an unusual time zone, which
// exposes a page that converts times to local time. The browser exits when the test ends.
func Open(t testing.TB) *Page {
	t.Helper()
	chromiumPath, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v: install Chromium, such as Debian's chromium package", err)
	}
	// The defaults turn off the first-run dialog, background networking and sync.
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromiumPath),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium does not start as root with the sandbox
		chromedp.Flag("accept-lang", "en-US"),
		// In headless mode, CSS media queries would otherwise report no hover support.
		chromedp.Flag("blink-settings", "primaryHoverType=2,availableHoverTypes=2"),
		chromedp.Env("TZ=Pacific/Marquesas"))
	allocator, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stopBrowser)

	p := &Page{t: t}
	var closeTab context.CancelFunc
	p.ctx, closeTab = chromedp.NewContext(allocator, chromedp.WithListener(p.recordEvent))
	t.Cleanup(closeTab)
	// The browser lives as long as the context of its first action.
	if err := chromedp.Do(p.ctx, chromedp.EmulateViewport(1440, 960)); err != nil {
		t.Fatalf("start chromium: %v", err)
	}
	return p
}

func (p *Page) recordEvent(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		p.requests = append(p.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		p.errorMessages = append(p.errorMessages, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		fields := []string{"console." + string(e.Type)}
		for _, arg := range e.Args {
			fields = append(fields, string(arg.Value)+arg.Description)
		}
		p.errorMessages = append(p.errorMessages, strings.Join(fields, " "))
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" || e.Entry.Source == "security" {
			p.errorMessages = append(p.errorMessages, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// GetErrors lists the exceptions, console messages, failed loads and violations
// of the content security policy so far.
func (p *Page) GetErrors() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.errorMessages)
}

// GetRequestURLs lists the URLs that were requested so far, other than data: URLs.
func (p *Page) GetRequestURLs() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(url string) bool { return strings.HasPrefix(url, "data:") })
}

func runAction[T any](p *Page, description string, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, must.Timeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatalf("%s: %v\npage errors: %q", description, err, p.GetErrors())
	}
	return result
}

// Evaluate returns the value of a JavaScript expression, awaiting it if it is a promise.
func Evaluate[T any](p *Page, expression string) T {
	p.t.Helper()
	return runAction(p, expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Navigate loads url in a new document, even if only its fragment differs.
func (p *Page) Navigate(url string) {
	p.t.Helper()
	runAction(p, "go to "+url, chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(url)))
}

// ResizeWindow sets the size of the window.
func (p *Page) ResizeWindow(width, height int64) {
	p.t.Helper()
	runAction(p, "resize", chromedp.EmulateViewport(width, height))
}

// WaitUntil waits until a JavaScript expression is true. The page may reload meanwhile.
func (p *Page) WaitUntil(expression string) {
	p.t.Helper()
	runAction(p, "wait for "+expression, chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		for {
			isTrue, err := chromedp.Evaluate[bool]("Boolean("+expression+")")(ctx, target)
			if isTrue || ctx.Err() != nil {
				return err
			}
			time.Sleep(20 * time.Millisecond)
		}
	}))
}

// GetTexts returns the text of each element that matches a CSS selector.
func (p *Page) GetTexts(selector string) []string {
	p.t.Helper()
	return Evaluate[[]string](p, fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector))
}

// Point is a position in the window, in CSS pixels.
type Point struct{ X, Y float64 }

// ScrollToCenter waits for an element, scrolls to it and returns its center.
func (p *Page) ScrollToCenter(selector string) Point {
	p.t.Helper()
	element := fmt.Sprintf("document.querySelector(%q)", selector)
	p.WaitUntil(element + "?.checkVisibility()")
	return Evaluate[Point](p, `(e => {
		e.scrollIntoView({block: "center", inline: "nearest"});
		const box = e.getBoundingClientRect();
		return {X: box.x + box.width / 2, Y: box.y + box.height / 2};
	})(`+element+")")
}

// MoveMouse moves the mouse to point.
func (p *Page) MoveMouse(point Point) {
	p.t.Helper()
	runAction(p, "move the mouse", chromedp.MouseEvent("mouseMoved", point.X, point.Y))
}

// ClickAt moves the mouse to point and clicks.
func (p *Page) ClickAt(point Point) {
	p.t.Helper()
	p.MoveMouse(point)
	runAction(p, "click", chromedp.MouseClickXY(point.X, point.Y))
}

// ClickElement clicks the center of the element that matches selector.
func (p *Page) ClickElement(selector string) {
	p.t.Helper()
	p.ClickAt(p.ScrollToCenter(selector))
}

// TypeKeys presses keys: characters, or the constants of chromedp's kb package.
func (p *Page) TypeKeys(keys string) {
	p.t.Helper()
	runAction(p, "type "+keys, chromedp.KeyEvent(keys))
}

// SaveScreenshot saves the window as NAME.png among the test's artifacts, which
// `go test -artifacts` keeps.
func (p *Page) SaveScreenshot(name string) {
	p.t.Helper()
	image := runAction(p, "take a screenshot", chromedp.CaptureScreenshot())
	if err := os.WriteFile(filepath.Join(p.t.ArtifactDir(), name+".png"), image, 0o644); err != nil {
		p.t.Fatal(err)
	}
}
