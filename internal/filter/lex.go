package filter

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenName // in double quotes or backticks
	tokenString
	tokenNumber
	tokenSymbol
	tokenUnclosed
)

type token struct {
	kind   tokenKind
	text   string // without its quotes
	column int
}

type lexer struct {
	rest string
	read int // characters before rest
}

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest, l.read = l.rest[n:], l.read+utf8.RuneCountInString(taken)
	return taken
}

// skip returns the first offset from i on whose character is not wanted.
func (l *lexer) skip(i int, wanted func(rune) bool) int {
	for offset, r := range l.rest[i:] {
		if !wanted(r) {
			return i + offset
		}
	}
	return len(l.rest)
}

func (l *lexer) next() token {
	l.take(l.skip(0, unicode.IsSpace))
	t := token{column: l.read + 1}
	switch r, size := utf8.DecodeRuneInString(l.rest); {
	case size == 0:
	case r == '\'':
		t.kind, t.text = l.quoted(tokenString)
	case r == '"' || r == '`':
		t.kind, t.text = l.quoted(tokenName)
	case '0' <= r && r <= '9' || r == '-' || r == '+' || r == '.':
		t.kind, t.text = tokenNumber, l.take(l.numberEnd())
	case r == '_' || unicode.IsLetter(r):
		t.kind, t.text = tokenWord, l.take(l.skip(size, inWord))
	case r == '<' || r == '>' || r == '=' || r == '!':
		t.kind, t.text = tokenSymbol, l.take(l.skip(1, func(r rune) bool { return r == '=' || r == '>' }))
	default:
		t.kind, t.text = tokenSymbol, l.take(size)
	}
	return t
}

func inWord(r rune) bool {
	return r == '_' || r == '.' || unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
}

// numberEnd takes in whatever clings to a number, so that 12abc and 2024-05-31 are refused whole.
func (l *lexer) numberEnd() int {
	return l.skip(1, func(r rune) bool { return r == '-' || r == '+' || inWord(r) })
}

// quoted reads up to the closing quote. A doubled quote stands for itself.
func (l *lexer) quoted(kind tokenKind) (tokenKind, string) {
	quote := l.rest[0]
	for i := 1; i < len(l.rest); i++ {
		if l.rest[i] != quote {
			continue
		}
		if i++; i == len(l.rest) || l.rest[i] != quote {
			text := l.take(i)
			return kind, strings.ReplaceAll(text[1:i-1], text[:1]+text[:1], text[:1])
		}
	}
	return tokenUnclosed, l.take(len(l.rest))
}
