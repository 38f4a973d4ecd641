package text

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"

	"github.com/winnow/winnow/internal/view"
)

// unspaced holds the scripts whose words only a dictionary could find. Korean has spaces,
// but joins particles to its words, so it is treated alike.
var unspaced = rangetable.Merge(
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
	rangetable.New('ー', 'ｰ', 'ﾞ', 'ﾟ', '〆'), // used in Japanese words, but of no script
)

// firstUnspacedByte is the least first byte in UTF-8 of any of those characters.
const firstUnspacedByte = 0xe0

// isCommonCJK holds for the everyday ideographs, kana and Hangul syllables: letters that folding leaves alone.
func isCommonCJK(r rune) bool {
	return isCommonHan(r) || 'ぁ' <= r && r <= 'ゖ' || 'ァ' <= r && r <= 'ヺ' || r == 'ー' || '가' <= r && r <= '힣'
}

func isCommonHan(r rune) bool { return 0x4e00 <= r && r <= 0x9fff }

func isMark(r rune) bool { return !isCommonCJK(r) && unicode.IsMark(r) }

func isUnspacedLetter(r rune) bool {
	return isCommonCJK(r) || unicode.Is(unspaced, r) && (unicode.IsLetter(r) || unicode.Is(unicode.Nl, r))
}

// findUnspaced locates the first run of unspaced letters and their marks. Without one it returns len(text) twice.
func findUnspaced(text string) (start, end int) {
	for ; start < len(text); start++ {
		if text[start] >= firstUnspacedByte {
			if r, _ := utf8.DecodeRuneInString(text[start:]); isUnspacedLetter(r) {
				break
			}
		}
	}
	for i, r := range text[start:] {
		if !isUnspacedLetter(r) && !isMark(r) {
			return start, start + i
		}
	}
	return start, len(text)
}

// emitGrams emits each pair of neighbouring characters in run. A document also yields every single
// character, so that words of one can be found. A query yields a single character only where it
// may be a word: alone, or an ideograph in a run too long to be taken for one word.
func emitGrams(run []byte, query bool, emit func([]byte)) {
	first := characterEnd(run, 0)
	alone, phrase := first == len(run), characterEnd(run, first) < len(run)
	for start, end := 0, first; start < len(run); {
		r, _ := utf8.DecodeRune(run[start:])
		if !query || alone || phrase && (isCommonHan(r) || unicode.Is(unicode.Han, r)) {
			emitTerm(run[start:end], emit)
		}
		next := characterEnd(run, end)
		if next > end {
			emitTerm(run[start:next], emit)
		}
		start, end = end, next
	}
}

// characterEnd returns where the character at start ends, with the marks on it.
func characterEnd(run []byte, start int) int {
	for i, r := range view.String(run[start:]) {
		if i > 0 && !isMark(r) {
			return start + i
		}
	}
	return len(run)
}
