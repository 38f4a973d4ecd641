package examples

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var goBlock = regexp.MustCompile("(?ms)^ *```go\\r?$(.*?)^ *```")

// Each Go sample in the manual must be an excerpt of code that tests compile and run:
// an Example with an output comment, or a program in this directory.
func TestGoSamplesAreExcerptsOfTestedCode(t *testing.T) {
	sources := testedSources(t)
	samples := 0
	for _, page := range slices.Concat(glob(t, "../*.md"), glob(t, "../docs/*.md")) {
		text := readFile(t, page)
		for _, at := range goBlock.FindAllStringSubmatchIndex(text, -1) {
			samples++
			sample := text[at[2]:at[3]]
			if !slices.ContainsFunc(sources, func(source string) bool { return isExcerpt(sample, source) }) {
				t.Errorf("%s:%d: not an excerpt of an Example with output, or of an example program:%s",
					page, 1+strings.Count(text[:at[0]], "\n"), sample)
			}
		}
	}
	if samples == 0 {
		t.Error("the manual has no Go samples")
	}
}

func TestIsExcerpt(t *testing.T) {
	const source = "func f() {\n\ta := 1\n\n\tb := 2\n\tc := 3\n}\n"
	for sample, want := range map[string]bool{
		"a := 1\nb := 2":         true,
		"a := 1\n// ...\nc := 3": true,
		"a := 1\nc := 3":         false,
		"c := 3\n// ...\na := 1": false,
		"a := ":                  false,
	} {
		if isExcerpt(sample, source) != want {
			t.Errorf("isExcerpt(%q) should be %v", sample, want)
		}
	}
}

// isExcerpt compares whole lines, without their spacing. A line "// ..." in the sample skips ahead.
func isExcerpt(sample, source string) bool {
	rest := squeeze(source)
	for piece := range strings.SplitSeq(squeeze(sample), "<// ...>") {
		var found bool
		if _, rest, found = strings.Cut(rest, piece); !found {
			return false
		}
	}
	return true
}

// squeeze brackets each line that is not blank, so that only whole lines match.
func squeeze(code string) string {
	var lines strings.Builder
	for line := range strings.Lines(code) {
		if words := strings.Fields(line); len(words) > 0 {
			lines.WriteString("<" + strings.Join(words, " ") + ">")
		}
	}
	return lines.String()
}

func testedSources(t *testing.T) (sources []string) {
	for _, path := range glob(t, "*/*.go") {
		sources = append(sources, readFile(t, path))
	}
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, "_test.go") {
			sources = append(sources, examplesThatRun(t, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

// examplesThatRun returns a test file's Examples that have output, with the declarations beside
// them that they may use. It returns nothing if there are no such Examples.
func examplesThatRun(t *testing.T, path string) string {
	text := readFile(t, path)
	if !strings.Contains(text, "\nfunc Example") {
		return ""
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, text, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	runs := map[string]bool{}
	for _, example := range doc.Examples(file) {
		if example.Output != "" {
			runs["Example"+example.Name] = true
		}
	}
	if len(runs) == 0 {
		return ""
	}
	for _, declaration := range slices.Backward(file.Decls) {
		if f, ok := declaration.(*ast.FuncDecl); ok && strings.HasPrefix(f.Name.Name, "Example") && !runs[f.Name.Name] {
			text = text[:positions.Position(f.Pos()).Offset] + text[positions.Position(f.End()).Offset:]
		}
	}
	return text
}

func glob(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
