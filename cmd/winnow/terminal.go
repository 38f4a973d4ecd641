package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

// acts reports whether a terminal would act on r, or reorder text because of it, and not show it.
func acts(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable returns s as one line that is safe on a terminal.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s { // invalid UTF-8 becomes U+FFFD
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			b.WriteByte(' ')
		case acts(r):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// writeJSON writes v as one line, escaping also the controls that JSON lets stand.
func writeJSON(w io.Writer, v any) error {
	line, err := json.Marshal(v)
	if err != nil {
		return err
	}
	var b bytes.Buffer
	for _, r := range string(line) {
		if acts(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	b.WriteByte('\n')
	_, err = b.WriteTo(w)
	return err
}

// writeTable aligns rows in columns. Cells are made printable.
func writeTable(w io.Writer, rows [][]string) error {
	var b bytes.Buffer
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = printable(row[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t")) // a buffer takes every write
	}
	_ = table.Flush()
	_, err := b.WriteTo(w)
	return err
}

// terminalWidth returns zero if w is not a terminal.
func terminalWidth(w io.Writer) (width int) {
	if f, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(f.Fd()))
	}
	return width
}

// counted writes a count and its noun, such as "1 part" or "1,000 parts".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// How often progress shows. A terminal's one line is redrawn; a log gets a new one.
const (
	redrawEvery = 200 * time.Millisecond
	logEvery    = 10 * time.Second
)

// progress shows how far a long job has come. It is safe for concurrent use.
type progress struct {
	mu    sync.Mutex
	w     io.Writer
	width int
	shown time.Time
	drawn int // the length of the line on the terminal

	stage      string
	stageStart time.Time
	firstDone  int
	lastDone   int
}

func newProgress(w io.Writer) *progress {
	return &progress{w: w, width: terminalWidth(w), shown: time.Now()}
}

// report has the form of winnow.Options.Progress. A total of zero is unknown.
func (p *progress) report(stage string, done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if stage != p.stage || done < p.lastDone {
		p.stage, p.stageStart, p.firstDone = stage, now, done
	}
	p.lastDone = done
	if since := now.Sub(p.shown); since < redrawEvery || p.width == 0 && since < logEvery {
		return
	}
	p.shown = now
	line := printable(stage)
	if total > 0 {
		line += fmt.Sprintf(": %.0f%%", 100*float64(done)/float64(total))
	}
	if total > done && done > p.firstDone {
		left := float64(now.Sub(p.stageStart)) * float64(total-done) / float64(done-p.firstDone)
		line += fmt.Sprintf(", %s left", time.Duration(left).Truncate(time.Second)+time.Second)
	}
	if p.width == 0 {
		_, _ = fmt.Fprintln(p.w, line) // lost progress is no reason to fail
		return
	}
	p.draw(line)
}

func (p *progress) draw(line string) {
	_, _ = fmt.Fprintf(p.w, "\r%-*.*s\r", p.drawn, p.width-1, line)
	p.drawn = min(len(line), p.width-1)
}

// end clears the line.
func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn > 0 {
		p.draw("")
	}
}
