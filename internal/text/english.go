package text

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnow/winnow/internal/view"
)

// stemEnglish is Snowball's English (Porter2) stemmer, working in place on a lower-case word.
// The Snowball port, which it is tested against, allocates for every word; a search must not.
func stemEnglish(word []byte) []byte {
	if stem, found := irregularStem(word); found {
		return append(word[:0], stem...)
	}
	if len(word) < 3 || len(word) <= 2*utf8.UTFMax && utf8.RuneCount(word) < 3 {
		return word
	}
	s := englishStem{word: bytes.TrimPrefix(word, []byte{'\''})}
	marked := s.markConsonantY()
	s.findRegions()
	s.dropPlural()
	if !isInvariant(s.word) {
		s.dropTense()
		s.replaceFinalY()
		s.rewrite(&derivations)
		s.rewrite(&adjectives)
		s.rewrite(&residues)
		s.dropFinalLetter()
	}
	for i := 0; marked && i < len(s.word); i++ {
		if s.word[i] == 'Y' {
			s.word[i] = 'y'
		}
	}
	return s.word
}

func irregularStem(word []byte) (stem string, found bool) {
	switch string(word) {
	case "skis":
		return "ski", true
	case "skies":
		return "sky", true
	case "dying":
		return "die", true
	case "lying":
		return "lie", true
	case "tying":
		return "tie", true
	case "idly":
		return "idl", true
	case "gently":
		return "gentl", true
	case "ugly":
		return "ugli", true
	case "early":
		return "earli", true
	case "only":
		return "onli", true
	case "singly":
		return "singl", true
	case "sky", "news", "howe", "atlas", "cosmos", "bias", "andes":
		return view.String(word), true
	}
	return "", false
}

// isInvariant holds for words whose ending only looks like a tense.
func isInvariant(word []byte) bool {
	switch string(word) {
	case "inning", "outing", "canning", "herring", "earring", "proceed", "exceed", "succeed":
		return true
	}
	return false
}

// englishStem is a word on its way to its stem. Region 1 starts after the first consonant that
// follows a vowel, and region 2 after the next such; most suffixes go only if they lie in one.
type englishStem struct {
	word             []byte
	region1, region2 int
}

var isVowel = [256]bool{'a': true, 'e': true, 'i': true, 'o': true, 'u': true, 'y': true}

// markConsonantY writes as Y each y that is not a vowel, and reports whether there was one.
func (s *englishStem) markConsonantY() (marked bool) {
	for i, c := range s.word {
		if c == 'y' && (i == 0 || isVowel[s.word[i-1]]) {
			s.word[i], marked = 'Y', true
		}
	}
	return marked
}

func (s *englishStem) findRegions() {
	switch {
	case hasPrefix(s.word, "gener"), hasPrefix(s.word, "arsen"):
		s.region1 = len("gener")
	case hasPrefix(s.word, "commun"):
		s.region1 = len("commun")
	default:
		s.region1 = s.afterSyllable(0)
	}
	s.region2 = s.afterSyllable(s.region1)
}

func (s *englishStem) afterSyllable(from int) int {
	for i := from + 1; i < len(s.word); i++ {
		if isVowel[s.word[i-1]] && !isVowel[s.word[i]] {
			_, size := utf8.DecodeRune(s.word[i:])
			return i + size
		}
	}
	return len(s.word)
}

func (s *englishStem) dropPlural() {
	if last := s.last(); last != 's' && last != 'd' && last != '\'' {
		return
	}
	_ = s.cut("'s'") || s.cut("'s") || s.cut("'")
	switch {
	case s.cut("sses"):
		s.word = append(s.word, "ss"...)
	case s.cut("ied"), s.cut("ies"):
		if len(withoutLastLetter(s.word)) > 0 {
			s.word = append(s.word, 'i')
		} else {
			s.word = append(s.word, "ie"...)
		}
	case s.last() == 's' && !s.endsWith("us") && !s.endsWith("ss"):
		if rest := s.word[:len(s.word)-1]; hasVowel(withoutLastLetter(rest)) {
			s.word = rest
		}
	}
}

func (s *englishStem) dropTense() {
	if last := s.last(); last != 'd' && last != 'g' && last != 'y' {
		return
	}
	whole := s.word
	switch {
	case s.cut("eed"), s.cut("eedly"):
		if len(s.word) < s.region1 {
			s.word = whole
		} else {
			s.word = append(s.word, "ee"...)
		}
	case s.cut("ed"), s.cut("edly"), s.cut("ing"), s.cut("ingly"):
		n := len(s.word)
		switch {
		case !hasVowel(s.word):
			s.word = whole
		case s.endsWith("at"), s.endsWith("bl"), s.endsWith("iz"), n == s.region1 && endsShort(s.word):
			s.word = append(s.word, 'e')
		case n >= 2 && s.word[n-1] == s.word[n-2] && strings.IndexByte("bdfgmnprt", s.word[n-1]) >= 0:
			s.word = s.word[:n-1]
		}
	}
}

func (s *englishStem) replaceFinalY() {
	if last := s.last(); last == 'y' || last == 'Y' {
		rest := s.word[:len(s.word)-1]
		if len(withoutLastLetter(rest)) > 0 && !isVowel[rest[len(rest)-1]] {
			s.word[len(rest)] = 'i'
		}
	}
}

// A suffixRule replaces a suffix that lies in region 1, or in region 2 if it is deep.
type suffixRule struct {
	suffix, replacement string
	deep                bool
	after               string // if set, the letters of which one must come before the suffix
}

// suffixRules files a step's rules under their last letter, longest first.
type suffixRules [utf8.RuneSelf][]suffixRule

func fileRules(rules []suffixRule) (filed suffixRules) {
	slices.SortFunc(rules, func(a, b suffixRule) int { return len(b.suffix) - len(a.suffix) })
	for _, rule := range rules {
		last := rule.suffix[len(rule.suffix)-1]
		filed[last] = append(filed[last], rule)
	}
	return filed
}

// replacing makes a rule of each suffix in a list.
func replacing(suffixes string, rule suffixRule) (rules []suffixRule) {
	for rule.suffix = range strings.FieldsSeq(suffixes) {
		rules = append(rules, rule)
	}
	return rules
}

// Steps 2, 3 and 4 of the algorithm.
var (
	derivations = fileRules(slices.Concat(
		replacing("tional", suffixRule{replacement: "tion"}),
		replacing("enci", suffixRule{replacement: "ence"}),
		replacing("anci", suffixRule{replacement: "ance"}),
		replacing("abli", suffixRule{replacement: "able"}),
		replacing("entli", suffixRule{replacement: "ent"}),
		replacing("izer ization", suffixRule{replacement: "ize"}),
		replacing("ational ation ator", suffixRule{replacement: "ate"}),
		replacing("alism aliti alli", suffixRule{replacement: "al"}),
		replacing("fulness fulli", suffixRule{replacement: "ful"}),
		replacing("ousli ousness", suffixRule{replacement: "ous"}),
		replacing("iveness iviti", suffixRule{replacement: "ive"}),
		replacing("biliti bli", suffixRule{replacement: "ble"}),
		replacing("lessli", suffixRule{replacement: "less"}),
		replacing("ogi", suffixRule{replacement: "og", after: "l"}),
		replacing("li", suffixRule{after: "cdeghkmnrt"}),
	))
	adjectives = fileRules(slices.Concat(
		replacing("tional", suffixRule{replacement: "tion"}),
		replacing("ational", suffixRule{replacement: "ate"}),
		replacing("alize", suffixRule{replacement: "al"}),
		replacing("icate iciti ical", suffixRule{replacement: "ic"}),
		replacing("ful ness", suffixRule{}),
		replacing("ative", suffixRule{deep: true}),
	))
	residues = fileRules(slices.Concat(
		replacing("al ance ence er ic able ible ant ement ment ent ism ate iti ous ive ize", suffixRule{deep: true}),
		replacing("ion", suffixRule{deep: true, after: "st"}),
	))
)

// rewrite finds the longest suffix that has a rule, and applies that rule or none.
func (s *englishStem) rewrite(rules *suffixRules) {
	const shortestSuffix = 2
	last := s.last()
	if len(s.word) < s.region1+shortestSuffix || last >= utf8.RuneSelf {
		return
	}
	for i := range rules[last] {
		rule := &rules[last][i]
		if !s.endsWith(rule.suffix) {
			continue
		}
		start := len(s.word) - len(rule.suffix)
		if start >= s.region1 && (!rule.deep || start >= s.region2) &&
			(rule.after == "" || strings.IndexByte(rule.after, s.word[start-1]) >= 0) {
			s.word = append(s.word[:start], rule.replacement...)
		}
		return
	}
}

func (s *englishStem) dropFinalLetter() {
	at := len(s.word) - 1
	switch s.last() {
	case 'e':
		if at >= s.region2 || at >= s.region1 && !endsShort(s.word[:at]) {
			s.word = s.word[:at]
		}
	case 'l':
		if at >= s.region2 && s.word[at-1] == 'l' {
			s.word = s.word[:at]
		}
	}
}

// endsShort reports whether word ends in a short syllable: a vowel between consonants, of which
// the second is not w, x or Y; or a vowel and a consonant that make up the whole word.
func endsShort(word []byte) bool {
	rest := withoutLastLetter(word)
	n := len(rest)
	if n == 0 || !isVowel[rest[n-1]] || isVowel[word[n]] {
		return false
	}
	return n == 1 || !isVowel[rest[n-2]] && word[n] != 'w' && word[n] != 'x' && word[n] != 'Y'
}

func (s *englishStem) last() byte {
	if len(s.word) == 0 {
		return 0
	}
	return s.word[len(s.word)-1]
}

// endsWith compares from the end, where most suffixes fail at once.
func (s *englishStem) endsWith(suffix string) bool {
	start := len(s.word) - len(suffix)
	if start < 0 {
		return false
	}
	for i := len(suffix) - 1; i >= 0; i-- {
		if s.word[start+i] != suffix[i] {
			return false
		}
	}
	return true
}

func (s *englishStem) cut(suffix string) bool {
	found := s.endsWith(suffix)
	if found {
		s.word = s.word[:len(s.word)-len(suffix)]
	}
	return found
}

func hasPrefix(word []byte, prefix string) bool {
	return len(word) >= len(prefix) && string(word[:len(prefix)]) == prefix
}

func hasVowel(word []byte) bool {
	return slices.ContainsFunc(word, func(c byte) bool { return isVowel[c] })
}

func withoutLastLetter(word []byte) []byte {
	_, size := utf8.DecodeLastRune(word)
	return word[:len(word)-size]
}
