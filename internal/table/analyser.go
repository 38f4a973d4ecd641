package table

import (
	"strings"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/text"
)

// analyserChunk is how much text is handed over at once: enough to hide the hand-over, and little
// enough to still be in cache.
const analyserChunk = 256 << 10

// analyser turns a batch's text into terms on another core, while the caller reads the next documents.
type analyser struct {
	analysis *Analysis
	queue    []queuedText
	bytes    int
	// running is non-nil while a chunk is under way, and yields what it panicked with.
	running chan any
}

type queuedText struct {
	builder *impact.Builder
	row     int
	text    string
}

func (a *analyser) add(builder *impact.Builder, row int, text string) {
	a.queue = append(a.queue, queuedText{builder, row, strings.Clone(text)})
	a.bytes += len(text)
}

func (a *analyser) full() bool { return a.bytes >= analyserChunk }

// start hands over the queue. The analyser must be idle.
func (a *analyser) start() {
	queue, running := a.queue, make(chan any, 1)
	a.queue, a.bytes, a.running = make([]queuedText, 0, len(queue)), 0, running
	go func() {
		defer func() { running <- recover() }()
		a.analyse(queue)
	}()
}

// wait returns once the analyser is idle. A caller's analyzer that panicked does so again here,
// on the caller's goroutine.
func (a *analyser) wait() {
	if running := a.running; running != nil {
		a.running = nil
		if p := <-running; p != nil {
			panic(p)
		}
	}
}

// drain returns once all text has been analysed.
func (a *analyser) drain() {
	a.wait()
	a.analyse(a.queue)
	a.queue, a.bytes = a.queue[:0], 0
}

func (a *analyser) analyse(queue []queuedText) {
	var builder *impact.Builder
	emit := func(term []byte) {
		if len(term) > 0 {
			builder.AddTerm(Trim(term))
		}
	}
	for _, queued := range queue {
		builder = queued.builder
		builder.Pad(queued.row)
		a.analysis.analyse(queued.text, emit, (*text.Tokenizer).Document)
		builder.EndRow()
	}
}
