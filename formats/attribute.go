package formats

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/winnow/winnow"
)

// attributeType is a set of the types that a value, or every value of a column, can be read as.
type attributeType uint8

const (
	asNumber attributeType = 1 << iota
	asBool
	asTime
	asString

	anyType = asNumber | asBool | asTime | asString
	// asWritten, the empty set, takes each value as its file types it.
	asWritten attributeType = 0
)

var typeNames = [...]string{"number", "bool", "time", "string"}

// narrowest picks from a set. Where nothing has narrowed it, the values are blanks, which are text.
func (t attributeType) narrowest() attributeType {
	if t == anyType {
		return asString
	}
	return t & -t
}

func (t attributeType) String() string { return typeNames[bits.TrailingZeros8(uint8(t))] }

func parseAttributeType(name string) (attributeType, error) {
	switch strings.ToLower(name) {
	case "number", "int", "float":
		return asNumber, nil
	case "bool", "boolean":
		return asBool, nil
	case "time":
		return asTime, nil
	case "string":
		return asString, nil
	}
	return 0, fmt.Errorf("unknown attribute type %q: the choices are %s", name, strings.Join(typeNames[:], ", "))
}

// fits returns those of the candidates that a flat cell can be read as without being told to.
// Quoted digits are not a number, and neither are digits that a number would not give back, like 007.
func (c *cell) fits(candidates attributeType) attributeType {
	if !c.isScalar() {
		for _, item := range c.elements() {
			candidates = item.fits(candidates)
		}
		return candidates
	}
	if candidates == asString || c.isBlank() {
		return candidates
	}
	text, untyped := strings.TrimSpace(c.text), c.kind == untypedCell
	fit := asString
	if c.kind == numberCell || untyped && isPlainNumber(text) {
		if _, ok := parseNumber(text); ok {
			fit |= asNumber
		}
	} else if c.kind == booleanCell || untyped && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")) {
		fit |= asBool
	} else if _, ok := parseTime(text); ok {
		fit |= asTime
	}
	return candidates & fit
}

// isBlank holds for what stands for a missing value among numbers, booleans or times.
// Among strings, all but a null are text like any other: NA is also Namibia.
func (c *cell) isBlank() bool {
	switch strings.TrimSpace(c.text) {
	case "", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "<NA>", `\N`:
		return true
	}
	return false
}

func isPlainNumber(text string) bool {
	text = strings.TrimPrefix(text, "-")
	padded := len(text) > 1 && text[0] == '0' && isDigit(text[1])
	return text == "inf" || !padded && text != "" && text[0] != '+' && strings.Trim(text, "0123456789.eE+-") == ""
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// parseNumber fails on an integer beyond 64 bits, which as a float would equal its neighbours.
func parseNumber(text string) (winnow.Value, bool) {
	if !strings.ContainsAny(text, ".eEiI") {
		n, err := strconv.ParseInt(text, 10, 64)
		return winnow.Int(n), err == nil
	}
	x, err := strconv.ParseFloat(text, 64)
	return winnow.Float(x), err == nil
}

// timeLayouts are those of ISO 8601, with T written between date and time. A time without a zone is in UTC.
var timeLayouts = []string{
	time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04",
	"2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00",
}

func parseTime(text string) (time.Time, bool) {
	if len(text) < len(time.DateOnly) || text[len("2006")] != '-' {
		return time.Time{}, false
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// writtenType is the type that a scalar's file gives it.
func (c *cell) writtenType() attributeType {
	switch c.kind {
	case numberCell:
		return asNumber
	case booleanCell:
		return asBool
	case timeCell:
		return asTime
	}
	return asString
}

// setAttribute gives doc the value of a flat cell, unless it is missing.
func setAttribute(doc *winnow.Document, name string, c *cell, as attributeType) error {
	value, err := c.value(as)
	if err != nil {
		return fmt.Errorf("attribute %.80q: %w", name, err)
	}
	if !value.IsNull() {
		doc.Attrs[name] = value
	}
	return nil
}

func (c *cell) value(as attributeType) (winnow.Value, error) {
	if c.isList() {
		return c.listValue(as)
	}
	if as == asWritten {
		as = c.writtenType()
	}
	if c.kind == nullCell || as != asString && c.isBlank() {
		return winnow.Value{}, nil
	}
	switch text := strings.TrimSpace(c.text); as {
	case asString:
		return winnow.String(strings.Clone(c.text)), nil
	case asNumber:
		if value, ok := parseNumber(text); ok {
			return value, nil
		}
		return winnow.Value{}, fmt.Errorf("%s is not a float or a signed 64-bit integer: give the column the type string", c.describe())
	case asBool:
		if b, err := strconv.ParseBool(strings.ToLower(text)); err == nil {
			return winnow.Bool(b), nil
		}
		return winnow.Value{}, fmt.Errorf("%s is not true, false, 1 or 0", c.describe())
	default:
		if t, ok := parseTime(text); ok {
			return winnow.Time(t), nil
		}
		return winnow.Value{}, fmt.Errorf("%s is not a time like 2024-03-09 or 2024-03-09T16:20:00Z", c.describe())
	}
}

// listValue leaves out the missing elements.
func (c *cell) listValue(as attributeType) (winnow.Value, error) {
	items := c.elements()
	values := make([]winnow.Value, 0, len(items))
	for i := range items {
		value, err := items[i].value(as)
		if err != nil {
			return value, err
		}
		if !value.IsNull() {
			values = append(values, value)
		}
	}
	return winnow.List(values...), nil
}
