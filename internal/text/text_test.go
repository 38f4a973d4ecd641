package text

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/clipperhouse/uax29/v2/words"
)

func tokenizer(t testing.TB, s Settings) *Tokenizer {
	t.Helper()
	a, err := New(s)
	if err != nil {
		t.Fatal(err)
	}
	return a.NewTokenizer()
}

func collect(analyze func(string, func([]byte)), text string) (terms []string) {
	analyze(text, func(term []byte) { terms = append(terms, string(term)) })
	return terms
}

func TestTerms(t *testing.T) {
	for _, c := range []struct {
		settings   Settings
		text, want string
	}{
		{Settings{}, "The Rivers were running, quickly.", "river run quick"},
		{Settings{}, "Ada’s and Ada's engines", "ada ada engin"},
		{Settings{}, "3.14 or 1,000; max_depth e-mail U.S.A.", "3.14 1,000 max_depth e mail u.s.a"},
		{Settings{}, "Straße ΣΟΦΌΣ Łódź İzmir ﬁn Ｇｏ", "strass σοφοσ lodz izmir fin go"},
		{Settings{}, "co\u00adop\u200bgarden", "coop garden"},
		{Settings{}, "thé", "the"},
		{Settings{}, "© — … 🌱 !!! ___", "🌱"},
		{Settings{}, "bad\xffbytes\xe3\x81", "bad byte"},
		{Settings{}, "हिंदी мой", "हिंदी мой"},
		{Settings{}, "東京へGo", "東 東京 京 京へ へ go"},
		{Settings{NoStemming: true}, "The Rivers", "rivers"},
		{Settings{KeepStopWords: true}, "The Who", "the who"},
		{Settings{KeepAccents: true, NoStemming: true}, "Re\u0301sumé", "résumé"},
		{Settings{StopWords: []string{"Über"}}, "the uber über sky", "sky"},
		{Settings{Language: "none"}, "The Rivers", "the rivers"},
		{Settings{Language: "DE"}, "die Katzen", "katz"},
		{Settings{Language: "french"}, "l’avion d'acier", "avion aci"},
	} {
		got := strings.Join(collect(tokenizer(t, c.settings).Document, c.text), " ")
		if got != c.want {
			t.Errorf("%+v: %q gives %q, want %q", c.settings, c.text, got, c.want)
		}
	}
}

func TestQueriesFindDocuments(t *testing.T) {
	for _, c := range []struct {
		language, document string
		finding, missing   []string
	}{
		{"", "吾輩は猫である。東京でコーヒーを飲む。", []string{"猫", "東京", "コーヒー", "ｺｰﾋｰ", "飲む", "猫が好き"}, []string{"犬", "京都", "コピー"}},
		{"", "ガラスの窓", []string{"カ\u3099ラス", "ｶﾞﾗｽ"}, []string{"カラ"}},
		{"", "我的猫很可爱", []string{"猫", "可爱", "那只猫在哪"}, []string{"狗"}},
		{"", "학교에서 CPU를 배웠다", []string{"학교", "\u1112\u1161\u11a8\u1100\u116d", "cpu"}, []string{"학생"}},
		{"", "ฉันชอบกินข้าว", []string{"ข้าว"}, []string{"ขาด"}},
		{"", "Un café naïve", []string{"café", "cafe\u0301", "cafe", "CAFÉ", "naive"}, []string{"caff"}},
		{"", "Un cafe\u0301", []string{"café", "cafe"}, nil},
		{"", "Tiếng Việt ở Đà Nẵng", []string{"viet", "da", "nang"}, nil},
		{"", "שָׁלוֹם كَتَبَ", []string{"שלום", "كتب"}, nil},
		{"spanish", "la explicación", []string{"explicacion", "explicaciones"}, []string{"la"}},
		{"french", "elle fut mangée", []string{"mangee", "manger"}, nil},
		{"russian", "красный ёжик", []string{"красная", "ежики"}, nil},
		{"turkish", "Ankara'da IŞIK", []string{"ankara", "ışık"}, nil},
		{"", strings.Repeat("é", 5000), []string{strings.Repeat("e", 5000)}, nil},
	} {
		tok := tokenizer(t, Settings{Language: c.language})
		indexed := collect(tok.Document, c.document)
		for _, query := range slices.Concat(c.finding, c.missing) {
			found := slices.ContainsFunc(collect(tok.Query, query), func(term string) bool { return slices.Contains(indexed, term) })
			if want := slices.Contains(c.finding, query); found != want {
				t.Errorf("%.40q finds %.40q: %v, want %v", query, c.document, found, want)
			}
		}
	}
}

func randomText(rng *rand.Rand, pieces []string, most int) string {
	var text strings.Builder
	for range 1 + rng.IntN(most) {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

func TestEnglishStemsAreSnowballs(t *testing.T) {
	pieces := strings.Fields(`a e i o u y y b c d g h l n p r s t w x z é ß ' 's ' tt pp ll
		gener commun arsen sky ski dying news early only inning proceed succeed herring
		s ss sses ies ied us eed eedly ed edly ing ingly at bl iz ly li
		tional enci ancy ably ently izer ization ational ation ator alism ality ally fulness fully ously ousness
		iveness ivity bility bly logy ogi lessly alize icate icity ical ful ness ative
		al ance ence er ic able ible ant ement ment ent ism ate ity ous ive ize ion sion`)
	rng, rounds := rand.New(rand.NewPCG(1, 2)), 400_000
	if testing.Short() {
		rounds /= 20
	}
	for range rounds {
		word := randomText(rng, pieces, 6)
		env := snowballstem.NewEnv(word)
		english.Stem(env)
		if got := string(stemEnglish([]byte(word))); got != env.Current() {
			t.Fatalf("%q stems to %q, want %q", word, got, env.Current())
		}
	}
}

func TestASCIIShortcutKeepsUnicodeBoundaries(t *testing.T) {
	pieces := append(strings.Split(`a b z 0 7 ж . , : ; ' " _ - / @`, " "), " ", "\n", "\r")
	tok, rng := tokenizer(t, Settings{Language: "none"}), rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		text := randomText(rng, pieces, 12)
		var want []string
		for segments := words.FromString(text); segments.Next(); {
			if strings.ContainsAny(segments.Value(), "abz07ж") {
				want = append(want, segments.Value())
			}
		}
		if got := collect(tok.Document, text); !slices.Equal(got, want) {
			t.Fatalf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestRecentWordsChangeNoTerm(t *testing.T) {
	pieces := strings.Split("a|e|i|y|d|g|T|he|Walk|ing|ations|lar|7|. | | | ", "|")
	for name := range languages {
		tok, rng := tokenizer(t, Settings{Language: name}), rand.New(rand.NewPCG(7, 8))
		tok.recent = new(recentWords)
		for range 100 {
			text := randomText(rng, pieces, 200)
			if got, want := collect(tok.Document, text), collect(tok.Query, text); !slices.Equal(got, want) {
				t.Fatalf("%s: %q gives %q, want %q", name, text, got, want)
			}
		}
	}
}

func TestFoldingByLetterEqualsFoldingByWord(t *testing.T) {
	f, rng := newFolder(), rand.New(rand.NewPCG(9, 10))
	check := func(word string) {
		folded := string(f.appendFolded(nil, word))
		stripped := string(f.appendStripped(nil, folded))
		if got := f.foldCase(word); string(got) != folded || string(f.stripAccents(got)) != stripped {
			t.Fatalf("%+q folds to %+q and %+q, want %+q and %+q", word, got, f.stripped, folded, stripped)
		}
	}
	for r := range rune(0x10000) {
		if int(r) < len(f.cased.to) || isCommonCJK(r) {
			check(string(r))
			check(string([]rune{rng.Int32N(0x800), r, rng.Int32N(0x800)}))
		}
	}
	for range 20_000 {
		check(string([]rune{rng.Int32N(0x800), rng.Int32N(0x800), rng.Int32N(0x800)}))
	}
}

func TestUnseenQueriesAllocateNothing(t *testing.T) {
	pieces := strings.Split("walk|ing|ations| |é|e\u0301|ß|東|京|ｶﾞ|한|. |'|7|Σ", "|")
	rng := rand.New(rand.NewPCG(5, 6))
	queries := make([]string, 500)
	for i := range queries {
		queries[i] = randomText(rng, pieces, 20)
	}
	tok, terms := tokenizer(t, Settings{}), 0
	tok.Query(strings.Repeat("ßé", 200)+" "+strings.Repeat("a", 200), func([]byte) {}) // grows the buffers
	var allocations float64
	for rest := queries; len(rest) > 0; {
		allocations += testing.AllocsPerRun(1, func() {
			tok.Query(rest[0], func([]byte) { terms++ })
			rest = rest[1:]
		})
	}
	if allocations > 0 || terms == 0 {
		t.Errorf("%v allocations for %d terms", allocations, terms)
	}
}

func TestSettings(t *testing.T) {
	if _, err := New(Settings{Language: "elvish"}); err == nil || !strings.Contains(err.Error(), "german") {
		t.Errorf("an unknown language gives %v, want a list of the known ones", err)
	}
	if !(Settings{}).Equal(Settings{Language: "EN"}) || (Settings{}).Equal(Settings{Language: "de"}) {
		t.Error("Equal must compare languages, not their spelling")
	}
	given := Settings{Language: "fr", NoStemming: true, KeepAccents: true, KeepStopWords: true, StopWords: []string{"x"}}
	var loaded Settings
	stored, err := json.Marshal(given)
	if err != nil || json.Unmarshal(stored, &loaded) != nil || !loaded.Equal(given) {
		t.Errorf("stored as %s (%v), loaded as %+v", stored, err, loaded)
	}
}

func FuzzTermsAreWellFormed(f *testing.F) {
	for _, seed := range []string{"Plain words.", "'s' ''", "ΐﬃ ㍿ ﷺ", "\xe3\x81", "東" + strings.Repeat("\u0301", 300), "ﾞﾞ é\u200d"} {
		f.Add(seed)
	}
	var tokenizers []*Tokenizer
	for name := range languages {
		tokenizers = append(tokenizers, tokenizer(f, Settings{Language: name}))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, tok := range tokenizers {
			indexed := collect(tok.Document, text)
			for _, term := range indexed {
				if term == "" || len(term) > MaxTermBytes || !utf8.ValidString(term) {
					t.Fatalf("%q gives the term %q", text, term)
				}
			}
			for _, term := range collect(tok.Query, text) {
				if !slices.Contains(indexed, term) {
					t.Fatalf("%q as a query gives %q, which it lacks as a document", text, term)
				}
			}
		}
	})
}

func BenchmarkQuery(b *testing.B) {
	for _, c := range []struct{ name, language, text string }{
		{"english", "en", "who was the first person to sail alone across the southern oceans"},
		{"accents", "en", "crème brûlée recipes from a café in Besançon"},
		{"german", "de", "wer segelte als erster allein über die südlichen Ozeane"},
		{"russian", "ru", "кто первым в одиночку пересёк южные океаны"},
		{"japanese", "", "初めて一人で南の海を渡った人は誰ですか"},
	} {
		b.Run(c.name, func(b *testing.B) {
			tok := tokenizer(b, Settings{Language: c.language})
			b.ReportAllocs()
			for b.Loop() {
				tok.Query(c.text, func([]byte) {})
			}
		})
	}
}
