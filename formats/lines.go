package formats

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

var (
	errRecordTooLong = fmt.Errorf("the record is longer than the limit of %d MiB", MaxRecordBytes>>20)
	errTooManyValues = fmt.Errorf("the record has more than the limit of %d values", MaxRowValues)
	errNotUTF8       = errors.New("the text is not UTF-8: save the file as UTF-8")
	errBareCR        = errors.New("lines end in a bare carriage return: save the file with LF or CRLF line ends")
)

// recordLimiter fails once a record has drawn more than MaxRecordBytes, and a buffer's worth of read-ahead.
type recordLimiter struct {
	r     io.Reader
	drawn int
}

func (l *recordLimiter) Read(p []byte) (int, error) {
	if l.drawn > MaxRecordBytes+bufferBytes {
		return 0, errRecordTooLong
	}
	n, err := l.r.Read(p)
	l.drawn += n
	return n, err
}

func (l *recordLimiter) startRecord() { l.drawn = 0 }

// lineReader reads lines of UTF-8 without their ends.
type lineReader struct {
	limiter recordLimiter
	r       *bufio.Reader
	line    int // of the last line asked for
}

func newLineReader(text io.Reader) *lineReader {
	l := &lineReader{limiter: recordLimiter{r: text}}
	l.r = bufio.NewReaderSize(&l.limiter, bufferBytes)
	return l
}

func (l *lineReader) next() (string, error) {
	l.line++
	l.limiter.startRecord()
	line, err := l.r.ReadString('\n')
	if err != nil && (line == "" || !errors.Is(err, io.EOF)) {
		return "", err
	}
	line = strings.TrimRight(line, "\r\n")
	switch {
	case !utf8.ValidString(line):
		return "", errNotUTF8
	case l.line == 1 && strings.Contains(line, "\r"):
		return "", errBareCR
	}
	return line, nil
}

// eachLine calls visit with every line of a text file, and gives its error the file and line.
func eachLine(path string, visit func(line string) error) error {
	in, err := openInput(context.Background(), path)
	if err != nil {
		return err
	}
	defer in.close() //nolint:errcheck // it only reads
	text, err := in.text()
	if err != nil {
		return in.fault(0, err)
	}
	for lines := newLineReader(text); ; {
		line, err := lines.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(line)
		}
		if err != nil {
			return in.fault(lines.line, err)
		}
	}
}
