package table

import (
	"sync"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/text"
)

// Analyzer is a caller's own analysis.
type Analyzer interface {
	Name() string
	Analyze(text string, emit func(term []byte))
}

// Analysis turns an index's text into terms. It is safe for concurrent use.
type Analysis struct {
	manifest.Analysis
	// Missing is set when the index was built with an analyzer that this Open was not given.
	Missing    error
	custom     Analyzer
	tokenizers sync.Pool
}

// newAnalysis reconciles what an index stores, if anything, with what Open was given.
func newAnalysis(stored *manifest.Analysis, config Config) (*Analysis, error) {
	a := &Analysis{custom: config.Analyzer}
	if config.Text != nil {
		a.Settings = *config.Text
	}
	if a.custom != nil {
		if a.Analyzer = a.custom.Name(); a.Analyzer == "" || config.Text != nil {
			return nil, Invalid("options", "an Analyzer needs a name, and takes the place of Text")
		}
	}
	if stored != nil {
		given := config.Text != nil || a.custom != nil
		if given && (stored.Analyzer != a.Analyzer || !stored.Settings.Equal(a.Settings)) {
			return nil, Invalid("options", "the index's text was analysed with %v, not %v", stored, &a.Analysis)
		}
		a.Analysis = *stored
		if stored.Analyzer != "" && a.custom == nil {
			a.Missing = Invalid("options", "text needs %v, which the index was built with", stored)
		}
	}
	builtin, err := text.New(a.Settings)
	if err != nil {
		return nil, Invalid("options", "%w", err)
	}
	a.tokenizers.New = func() any { return builtin.NewTokenizer() }
	return a, nil
}

// Query calls emit with each term of a query's text, which must go through Trim.
func (a *Analysis) Query(s string, emit func(term []byte)) {
	if a.custom != nil {
		defer PassPanic()
	}
	a.analyse(s, emit, (*text.Tokenizer).Query)
}

func (a *Analysis) analyse(s string, emit func([]byte), builtin func(*text.Tokenizer, string, func([]byte))) {
	if a.custom != nil {
		a.custom.Analyze(s, emit)
		return
	}
	tokenizer := a.tokenizers.Get().(*text.Tokenizer)
	builtin(tokenizer, s, emit)
	a.tokenizers.Put(tokenizer)
}

// Trim cuts a term to the length that the index holds.
func Trim(term []byte) []byte { return term[:min(len(term), impact.MaxName)] }
