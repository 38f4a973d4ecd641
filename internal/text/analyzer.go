// Package text turns text into the terms that are indexed and searched.
//
// Text is cut at Unicode word boundaries (UAX #29). Each word is folded (compatibility forms,
// case, accents), dropped if it is a stop word, and stemmed. Scripts that are written without
// spaces yield their characters and overlapping pairs of them instead.
package text

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MaxTermBytes is the length at which a term is cut. Documents and queries are cut alike,
// so a longer word still finds itself.
const MaxTermBytes = 255

// Settings chooses how text is analysed. The zero value is English with every step on.
// An index stores its settings as JSON, since queries must be analysed as its documents were.
type Settings struct {
	// Language picks the stemmer and the stop words, by English name ("german") or
	// ISO 639-1 code ("de"). "none" has neither.
	Language string `json:"language,omitempty"`
	// NoStemming leaves words unstemmed.
	NoStemming bool `json:"no_stemming,omitempty"`
	// KeepAccents tells "résumé" from "resume".
	KeepAccents bool `json:"keep_accents,omitempty"`
	// KeepStopWords indexes the language's stop words like any other word.
	KeepStopWords bool `json:"keep_stop_words,omitempty"`
	// StopWords are dropped too, whatever KeepStopWords says.
	StopWords []string `json:"stop_words,omitempty"`
}

// Equal reports whether s and other name the same analysis, however they spell the language.
func (s Settings) Equal(other Settings) bool {
	return languageName(s.Language) == languageName(other.Language) &&
		s.NoStemming == other.NoStemming &&
		s.KeepAccents == other.KeepAccents &&
		s.KeepStopWords == other.KeepStopWords &&
		slices.Equal(s.StopWords, other.StopWords)
}

// Analyzer is a checked Settings. It is immutable, and safe for concurrent use.
type Analyzer struct {
	language
	keepAccents bool
	stop        map[string]struct{}
	longestStop int // in bytes; a longer word skips the lookup
}

// New checks the settings.
func New(s Settings) (*Analyzer, error) {
	lang, ok := languages[languageName(s.Language)]
	if !ok {
		known := strings.Join(slices.Sorted(maps.Keys(languages)), ", ")
		return nil, fmt.Errorf("unknown language %q: the choices are %s", s.Language, known)
	}
	if s.NoStemming {
		lang.english, lang.snowball = false, nil
	}
	a := &Analyzer{language: lang, keepAccents: s.KeepAccents, stop: map[string]struct{}{}}

	stopWords := s.StopWords
	if !s.KeepStopWords {
		stopWords = slices.Concat(stopWords, strings.Fields(lang.stopWords))
	}
	f := newFolder()
	for _, word := range stopWords {
		folded := f.foldCase(word)
		a.addStopWord(folded)
		if !a.keepAccents {
			a.addStopWord(f.stripAccents(folded))
		}
	}
	return a, nil
}

func (a *Analyzer) addStopWord(word []byte) {
	a.stop[string(word)] = struct{}{}
	a.longestStop = max(a.longestStop, len(word))
}

func (a *Analyzer) isStopWord(word []byte) bool {
	if len(word) > a.longestStop {
		return false
	}
	_, found := a.stop[string(word)]
	return found
}
