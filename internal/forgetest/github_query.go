package forgetest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/scanner"
)

// selection is a field of a GraphQL query, or an inline fragment.
type selection struct {
	alias, name string
	arguments   arguments
	// on is the type that a fragment is for, and empty for a field.
	on       string
	children []selection
}

// arguments hold what JSON would, with variables filled in and enums as strings.
type arguments map[string]any

func (a arguments) text(name string) string {
	text, _ := a[name].(string)
	return text
}

func (a arguments) number(name string) int {
	number, _ := a[name].(float64)
	return int(number)
}

func (a arguments) has(name, value string) bool {
	list, _ := a[name].([]any)
	return slices.Contains(list, any(value))
}

// selects reports whether a field of that name is selected at any depth.
func selects(selections []selection, name string) bool {
	return slices.ContainsFunc(selections, func(s selection) bool { return s.name == name || selects(s.children, name) })
}

// measure follows GitHub's documented arithmetic: a connection takes one request for each parent that it may have,
// and every parent may be full.
func measure(selections []selection, parents int) (requests, nodes int) {
	for _, s := range selections {
		count := parents
		if ids, ok := s.arguments["ids"].([]any); ok {
			count *= len(ids)
		} else if first := s.arguments.number("first"); first > 0 {
			count *= first
			requests, nodes = requests+parents, nodes+count
		}
		r, n := measure(s.children, count)
		requests, nodes = requests+r, nodes+n
	}
	return requests, nodes
}

// queryParser reads one query operation, without named fragments or directives.
type queryParser struct {
	scanner.Scanner
	token     rune
	variables map[string]any
	// used has an entry for each declared variable.
	used map[string]bool
	err  error
}

func parseQuery(text string, variables map[string]any) ([]selection, error) {
	p := &queryParser{variables: variables, used: map[string]bool{}}
	p.Init(strings.NewReader(text))
	p.Mode = scanner.ScanIdents | scanner.ScanInts | scanner.ScanStrings
	p.Whitespace |= 1 << ','
	p.Error = func(_ *scanner.Scanner, message string) { p.fail(message) }
	p.next()
	if p.TokenText() == "query" {
		p.next()
		p.accept(scanner.Ident)
		if p.accept('(') {
			p.declarations()
		}
	}
	selections := p.selections()
	p.expect(scanner.EOF)
	for name, used := range p.used {
		if !used {
			p.fail("Variable $" + name + " is declared but not used")
		}
	}
	return selections, p.err
}

func (p *queryParser) next() { p.token = p.Scan() }

func (p *queryParser) fail(message string) {
	if p.err == nil {
		p.err = errors.New(message)
	}
}

func (p *queryParser) accept(token rune) bool {
	if p.token != token {
		return false
	}
	p.next()
	return true
}

func (p *queryParser) expect(token rune) string {
	text := p.TokenText()
	if !p.accept(token) {
		p.fail(fmt.Sprintf("Parse error on %q at %s", text, p.Position))
	}
	return text
}

// until reports whether a loop goes on: it ends at its closing token, and at any error.
func (p *queryParser) until(closing rune) bool { return p.err == nil && !p.accept(closing) }

func (p *queryParser) declarations() {
	for p.until(')') {
		p.expect('$')
		name := p.expect(scanner.Ident)
		p.used[name] = false
		p.expect(':')
		if p.required() && p.variables[name] == nil {
			p.fail("Variable $" + name + " was provided invalid value")
		}
	}
}

// required reads a type, and reports whether it refuses null.
func (p *queryParser) required() bool {
	if p.accept('[') {
		p.required()
		p.expect(']')
	} else {
		p.expect(scanner.Ident)
	}
	return p.accept('!')
}

func (p *queryParser) selections() (selections []selection) {
	for p.expect('{'); p.until('}'); {
		var s selection
		if p.accept('.') {
			p.expect('.')
			p.expect('.')
			p.expect(scanner.Ident)
			s.on = p.expect(scanner.Ident)
		} else {
			s.alias = p.expect(scanner.Ident)
			if s.name = s.alias; p.accept(':') {
				s.name = p.expect(scanner.Ident)
			}
			if p.accept('(') {
				s.arguments = p.pairs(')')
			}
		}
		if p.token == '{' {
			s.children = p.selections()
		}
		selections = append(selections, s)
	}
	return selections
}

func (p *queryParser) pairs(closing rune) arguments {
	pairs := arguments{}
	for p.until(closing) {
		name := p.expect(scanner.Ident)
		p.expect(':')
		pairs[name] = p.value()
	}
	return pairs
}

func (p *queryParser) value() any {
	switch text := p.TokenText(); {
	case p.accept('$'):
		name := p.expect(scanner.Ident)
		if _, declared := p.used[name]; !declared {
			p.fail("Variable $" + name + " is used but not declared")
		}
		p.used[name] = true
		return p.variables[name]
	case p.accept('{'):
		return p.pairs('}')
	case p.accept('['):
		var list []any
		for p.until(']') {
			list = append(list, p.value())
		}
		return list
	case p.accept(scanner.Int):
		number, _ := strconv.ParseFloat(text, 64) // the scanner has checked it
		return number
	case p.accept(scanner.String):
		unquoted, _ := strconv.Unquote(text) // likewise
		return unquoted
	}
	return p.expect(scanner.Ident)
}
