package filter

import (
	"fmt"
	"strings"
)

// maxTextBytes bounds a filter's text, and so its values, which take some fifty times as much memory.
const maxTextBytes = 4 << 20

// Parse reads a filter written like a SQL WHERE clause. Blank text gives nil. Errors are *Error.
//
//	or        = and {OR and}
//	and       = not {AND not}
//	not       = NOT not | "(" or ")" | TRUE | FALSE | predicate
//	predicate = name relation value | name [NOT] IN "(" [value {"," value}] ")"
//	          | name [NOT] BETWEEN value AND value | name [NOT] LIKE string
//	          | name IS [NOT] NULL | EXISTS name | EXISTS "(" name ")" | name
func Parse(text string) (*Expr, error) {
	if len(text) > maxTextBytes {
		return nil, &Error{Err: fmt.Errorf("%w: longer than %d bytes", ErrSyntax, maxTextBytes)}
	}
	p := parser{lexer: lexer{rest: text}}
	if p.advance(); p.token.kind == tokenEnd {
		return nil, nil
	}
	x := p.or()
	if p.token.kind != tokenEnd {
		p.expected("AND, OR or the end")
	}
	if p.err == nil && x.err != nil {
		p.fail(x.column, x.err)
	}
	if p.err != nil {
		return nil, p.err
	}
	return x, nil
}

// parser keeps its first error and then sees only the end, so that every rule unwinds.
type parser struct {
	lexer
	token      token
	depth      int
	predicates int
	err        *Error
}

func (p *parser) advance() { p.token = p.next() }

func (p *parser) fail(column int, err error) {
	if p.err == nil {
		p.err = &Error{column, err}
	}
	p.rest, p.token = "", token{}
}

func (p *parser) expected(what string) {
	found := fmt.Sprintf("%.40q", p.token.text)
	switch p.token.kind {
	case tokenEnd:
		found = "the end"
	case tokenUnclosed:
		found = "a quote that is never closed"
	case tokenString:
		found = "the string " + found
	}
	p.fail(p.token.column, fmt.Errorf("%w: expected %s, found %s", ErrSyntax, what, found))
}

// at reports whether the token is the given keyword or symbol.
func (p *parser) at(text string) bool {
	t := &p.token
	return len(t.text) == len(text) && (t.kind == tokenSymbol && t.text == text || t.kind == tokenWord && strings.EqualFold(t.text, text))
}

func (p *parser) accept(text string) bool {
	found := p.at(text)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) require(text string) {
	if !p.accept(text) {
		p.expected(text)
	}
}

func (p *parser) or() *Expr { return p.chain("OR", opOr, (*parser).and) }

func (p *parser) and() *Expr { return p.chain("AND", opAnd, (*parser).not) }

func (p *parser) chain(keyword string, op op, operand func(*parser) *Expr) *Expr {
	first := operand(p)
	if !p.at(keyword) {
		return first
	}
	operands := []*Expr{first}
	for p.accept(keyword) {
		operands = append(operands, operand(p))
	}
	return join(op, operands)
}

func (p *parser) not() *Expr {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.fail(p.token.column, errTooDeep)
	}
	switch {
	case p.accept("NOT"):
		return Not(p.not())
	case p.accept("("):
		x := p.or()
		p.require(")")
		return x
	case p.accept("TRUE"):
		return And()
	case p.accept("FALSE"):
		return Or()
	}
	column := p.token.column
	if p.predicates++; p.predicates > maxPredicates {
		p.fail(column, errTooMany)
	}
	x, negated := p.predicate()
	if x.column = column; x.err != nil {
		p.fail(column, x.err)
	}
	if negated {
		return Not(x)
	}
	return x
}

func (p *parser) name() string {
	name := p.token.text
	if p.token.kind != tokenName && (p.token.kind != tokenWord || p.at("AND") || p.at("OR") || p.at("NULL")) {
		p.expected("an attribute's name")
	}
	p.advance()
	return name
}

var relations = map[string]Relation{"=": In, "==": In, "!=": In, "<>": In, "<": Less, "<=": AtMost, ">": Greater, ">=": AtLeast}

func (p *parser) predicate() (x *Expr, negated bool) {
	if p.accept("EXISTS") {
		if !p.accept("(") {
			return Exists(p.name()), false
		}
		defer p.require(")")
		return Exists(p.name()), false
	}
	name := p.name()
	if relation, ok := relations[p.token.text]; ok && p.token.kind == tokenSymbol {
		negated = p.at("!=") || p.at("<>")
		p.advance()
		return compareNamed(name, relation, p.value()), negated
	}
	if p.accept("IS") {
		negated = !p.accept("NOT")
		p.require("NULL")
		return Exists(name), negated
	}
	switch negated = p.accept("NOT"); {
	case p.accept("IN"):
		return compareNamed(name, In, p.list()...), negated
	case p.accept("BETWEEN"):
		low := p.value()
		p.require("AND")
		return compareNamed(name, Between, low, p.value()), negated
	case p.accept("LIKE"):
		return compareNamed(name, Prefix, p.prefix()), negated
	case negated:
		p.expected("IN, BETWEEN or LIKE")
	case p.token.kind != tokenEnd && !p.at(")") && !p.at("AND") && !p.at("OR"):
		p.expected("a comparison such as =, < or IN")
	}
	return compareNamed(name, In, Bool(true)), false
}

// compareNamed is Compare, except that idName stands for the document's id.
func compareNamed(name string, relation Relation, values ...Value) *Expr {
	if name != idName {
		return Compare(name, relation, values...)
	}
	ids := make([]string, len(values))
	for i, v := range values {
		if relation != In || v.kind != kindString && v.kind != kindInt {
			return Invalid(fmt.Errorf("%w: %s takes =, != or IN, with strings or integers", ErrType, idName))
		}
		ids[i] = v.String()
	}
	return IDs(ids)
}

func (p *parser) list() []Value {
	if p.require("("); p.accept(")") {
		return nil
	}
	commas, _, _ := strings.Cut(p.rest, ")")
	values := make([]Value, 0, strings.Count(commas, ",")+1)
	for more := true; more; more = p.accept(",") {
		values = append(values, p.value())
	}
	if !p.accept(")") {
		p.expected(", or )")
	}
	return values
}

func (p *parser) prefix() Value {
	prefix, ok := strings.CutSuffix(p.token.text, "%")
	if p.token.kind != tokenString || !ok || strings.ContainsAny(prefix, "%_") {
		p.expected("a prefix such as 'abc%', with no other % or _")
	}
	p.advance()
	return String(prefix)
}

func (p *parser) value() (v Value) {
	switch {
	case p.token.kind == tokenNumber:
		var err error
		if v, err = parseNumber(p.token.text); err != nil {
			p.expected("a number that fits 64 bits (dates go in single quotes)")
		}
	case p.token.kind == tokenString:
		v = String(p.token.text)
	case p.at("TRUE") || p.at("FALSE"):
		v = Bool(p.at("TRUE"))
	case p.accept("DATE") || p.accept("TIMESTAMP"):
		var ok bool
		if v, ok = parseTime(p.token.text); !ok || p.token.kind != tokenString {
			p.expected("a time such as '2024-05-31' or '2024-05-31T12:00:00Z'")
		}
	case p.at("NULL"):
		p.expected("a value (test for a missing one with IS NULL)")
	default:
		p.expected("a value (strings go in single quotes)")
	}
	p.advance()
	return v
}
