package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"github.com/winnow/winnow/internal/view"
)

// jsonParser turns JSON into cells, in memory that the next parse reuses.
type jsonParser struct {
	parser fastjson.Parser
	arena  cellArena
	digits []byte
}

func (p *jsonParser) parse(text string) (cell, error) {
	if !utf8.ValidString(text) {
		return cell{}, errNotUTF8
	}
	root, err := p.parser.Parse(text)
	if err != nil {
		// The parser names every level that it was in; the innermost cause is the one that helps.
		cause := strings.NewReplacer("cannot parse JSON: ", "", "cannot parse object: ", "", "cannot parse object value: ", "",
			"cannot parse array: ", "", "cannot parse array value: ", "", "; unparsed tail:", ", at").Replace(err.Error())
		return cell{}, fmt.Errorf("bad JSON: %.200s", cause)
	}
	p.arena.reset()
	p.digits = p.digits[:0]
	var c cell
	p.convert(root, &c)
	return c, nil
}

func (p *jsonParser) convert(v *fastjson.Value, c *cell) {
	*c = cell{}
	switch v.Type() {
	case fastjson.TypeString:
		c.kind, c.text = stringCell, view.String(v.GetStringBytes())
	case fastjson.TypeNumber:
		start := len(p.digits)
		p.digits = v.MarshalTo(p.digits)
		if digits := view.String(p.digits[start:]); digits != "NaN" { // Python's missing value
			c.kind, c.text = numberCell, digits
		}
	case fastjson.TypeTrue, fastjson.TypeFalse:
		*c = boolCell(v.GetBool())
	case fastjson.TypeArray:
		values := v.GetArray()
		c.kind, c.items = listCell, p.arena.take(len(values))
		for i, value := range values {
			p.convert(value, &c.items[i])
		}
	case fastjson.TypeObject:
		object, i := v.GetObject(), 0
		c.kind, c.items = objectCell, p.arena.take(object.Len())
		object.Visit(func(name []byte, value *fastjson.Value) {
			p.convert(value, &c.items[i])
			c.items[i].name = view.String(name)
			i++
		})
	}
}

// jsonRecords reads objects that follow one another, as in JSON Lines, or that make up arrays.
// It finds where each ends, and leaves what lies inside to the parser.
type jsonRecords struct {
	r      io.Reader
	buffer []byte // what has been read; the part from start on is not yet used
	start  int
	parser jsonParser

	inArray     bool
	notByLine   bool
	newlines    int // before start
	unendedLine int // the last whose end was not yet in the buffer
	firstLine   int // of the last record
}

func (j *jsonRecords) line() int { return j.firstLine }

func (j *jsonRecords) next() (cell, error) {
	err := j.seekObject()
	j.firstLine = j.newlines + 1
	if err != nil {
		return cell{}, err
	}
	if record, ok := j.parseLine(); ok {
		return record, nil
	}
	length, err := j.measureObject()
	if err != nil {
		return cell{}, err
	}
	object := j.buffer[j.start : j.start+length]
	j.start += length
	j.newlines += bytes.Count(object, []byte{'\n'})
	return j.parser.parse(view.String(object))
}

// parseLine saves measuring an object that has a line to itself, which takes half as long as parsing it.
func (j *jsonRecords) parseLine() (record cell, ok bool) {
	if j.inArray || j.notByLine {
		return cell{}, false
	}
	// A line this short is within every limit.
	line, _, found := bytes.Cut(j.buffer[j.start:min(len(j.buffer), j.start+bufferBytes)], []byte{'\n'})
	if !found {
		j.notByLine = j.newlines == j.unendedLine // a second object in one line
		j.unendedLine = j.newlines
		return cell{}, false
	}
	record, err := j.parser.parse(view.String(line))
	if j.notByLine = err != nil; err != nil {
		return cell{}, false
	}
	j.start += len(line)
	return record, true
}

// seekObject moves start to the next opening brace.
func (j *jsonRecords) seekObject() error {
	const byteOrderMark = "\ufeff" // found between files that were joined
	for ; ; j.start++ {
		if j.start == len(j.buffer) {
			if err := j.refill(); errors.Is(err, io.EOF) && j.inArray {
				return errors.New("the file ends before its JSON array does")
			} else if err != nil {
				return err
			}
		}
		switch c := j.buffer[j.start]; {
		case c == '{':
			return nil
		case c == '\n':
			j.newlines++
		case c == '[' && !j.inArray, c == ']' && j.inArray:
			j.inArray = !j.inArray
		case c != ' ' && c != '\t' && c != '\r' && c != ',' && strings.IndexByte(byteOrderMark, c) < 0:
			found, _, _ := bytes.Cut(j.buffer[j.start:], []byte{'\n'})
			return fmt.Errorf("expected a JSON object, but found %.40q", found)
		}
	}
}

// measureObject reads on until the object at start is whole, and returns its length.
func (j *jsonRecords) measureObject() (int, error) {
	at, depth, values, inString := 0, 0, 0, false
	for {
		object := j.buffer[j.start:]
		for ; at < len(object); at++ {
			if inString {
				quote := bytes.IndexByte(object[at:], '"')
				if quote < 0 {
					at = len(object)
					break
				}
				at += quote
				inString = isEscaped(object, at)
				continue
			}
			switch object[at] {
			case '"':
				inString = true
			case ',', '[':
				values++
			case '{':
				if depth > 0 && object[at-1] == '\n' && !followsPunctuation(object[:at]) {
					return 0, errUnclosedObject
				}
				depth, values = depth+1, values+1
			case '}':
				if depth--; depth == 0 && values <= MaxRowValues && at < MaxRecordBytes {
					return at + 1, nil
				}
			}
		}
		if values > MaxRowValues {
			return 0, errTooManyValues
		}
		if at >= MaxRecordBytes {
			return 0, fmt.Errorf("%w, or lacks a closing quote or brace", errRecordTooLong)
		}
		if err := j.refill(); errors.Is(err, io.EOF) {
			return 0, errUnclosedObject
		} else if err != nil {
			return 0, err
		}
	}
}

var errUnclosedObject = errors.New("bad JSON: the object that starts here lacks a closing quote or brace")

// isEscaped reports whether an odd number of backslashes come before text[at].
func isEscaped(text []byte, at int) bool {
	escaped := false
	for ; text[at-1] == '\\'; at-- {
		escaped = !escaped
	}
	return escaped
}

// followsPunctuation reports whether a value may come after text. If not, a brace at the start
// of a line is the next record, and the one before it was cut short.
func followsPunctuation(text []byte) bool {
	text = bytes.TrimRight(text, " \t\r\n")
	return strings.IndexByte(":,[", text[len(text)-1]) >= 0
}

// refill drops what has been used, and reads at least one more byte.
func (j *jsonRecords) refill() error {
	if j.start > 0 {
		j.buffer, j.start = append(j.buffer[:0], j.buffer[j.start:]...), 0
	}
	held := len(j.buffer)
	j.buffer = slices.Grow(j.buffer, bufferBytes)
	n, err := io.ReadAtLeast(j.r, j.buffer[held:held+bufferBytes], 1)
	j.buffer = j.buffer[:held+n]
	return err
}
