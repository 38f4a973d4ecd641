package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/mmcloughlin/avo/build"
)

// family registers the amd64 kernels that emit builds, as asm/NAME_amd64.s.
func family(name string, emit func()) {
	families[name] = func() error {
		scratch, err := os.MkdirTemp("", "gen")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		out, stubs := filepath.Join(scratch, "out"), filepath.Join(scratch, "stubs")
		if err := flag.CommandLine.Parse([]string{"-pkg", "asm", "-out", out, "-stubs", stubs}); err != nil {
			return err
		}
		emit()
		Generate()
		assembly, err := readBody(out)
		if err != nil {
			return err
		}
		declarations, err := readBody(stubs)
		if err != nil {
			return err
		}
		if err := checkInstructions(assembly); err != nil {
			return err
		}
		return writeFamily(name, "amd64", assembly, declarations)
	}
}

// readBody returns a file that avo wrote, without its header, which names temporary paths.
func readBody(path string) (string, error) {
	text, err := os.ReadFile(path)
	_, body, _ := strings.Cut(string(text), "\n\n")
	return body, err
}

var (
	kernelName = regexp.MustCompile(`^·(\w+)`)
	required   = regexp.MustCompile(`(?m)^// Requires: (.*)\nTEXT ·(\w+)`)
	evexOnly   = regexp.MustCompile(`\b([XY](1[6-9]|2\d|3[01])|Z\d+|K[0-7])\b|\.BCST`)
	legacySSE  = regexp.MustCompile(`(?m)^\t[A-UW-Z]\w* .*\bX\d+\b.*$`)
)

// checkInstructions refuses a kernel that needs more than the target in its name has. Under
// register pressure avo hands out Y16 and above without counting them as AVX-512.
func checkInstructions(assembly string) error {
	for _, match := range required.FindAllStringSubmatch(assembly, -1) {
		for extension := range strings.SplitSeq(match[1], ", ") {
			if !slices.Contains(targetOf(match[2]).extensions, extension) {
				return fmt.Errorf("%s needs %s, which its target lacks", match[2], extension)
			}
		}
	}
	for _, body := range strings.Split(assembly, "\nTEXT ")[1:] {
		name := kernelName.FindStringSubmatch(body)[1]
		if operand := evexOnly.FindString(body); operand != "" && !targetOf(name).wide() {
			return fmt.Errorf("%s uses %s, which needs AVX-512", name, operand)
		}
		if line := legacySSE.FindString(body); line != "" {
			return fmt.Errorf("%s mixes SSE into AVX code, which stalls Intel cores: %s", name, line)
		}
	}
	return nil
}
