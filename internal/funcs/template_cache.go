package funcs

import (
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/loam/loam/internal/syntax"
)

// mostKeptSource bounds the bytes of the templates whose trees are kept.
const mostKeptSource = 8 << 20

// parsedTemplates spares each instance of a block or a module from parsing the same template again. It goes by
// the text, as an apply may rewrite a file. A meter changes the tree that it watches, so each tree serves one call at a time.
type parsedTemplates struct {
	mu    sync.Mutex
	idle  map[templateSource][]hclsyntax.Expression
	bytes int
}

type templateSource struct{ text, filename string }

// borrow returns the tree of a template. The caller may give it back once it is as it was.
func (p *parsedTemplates) borrow(text, filename string) (tree hclsyntax.Expression, giveBack func(), diags hcl.Diagnostics) {
	source := templateSource{text, filename}
	p.mu.Lock()
	if trees := p.idle[source]; len(trees) > 0 {
		tree, p.idle[source], p.bytes = trees[len(trees)-1], trees[:len(trees)-1], p.bytes-len(text)
	}
	p.mu.Unlock()
	if tree == nil {
		tree, diags = syntax.Template([]byte(text), filename, hcl.InitialPos)
	}
	return tree, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.idle == nil {
			p.idle = map[templateSource][]hclsyntax.Expression{}
		}
		if p.bytes+len(text) <= mostKeptSource {
			p.idle[source], p.bytes = append(p.idle[source], tree), p.bytes+len(text)
		}
	}, diags
}

// isPlainText reports whether a template stands for itself. The parser has its own ways with a byte order mark and a lone CR.
func isPlainText(text string) bool {
	return !strings.Contains(text, "${") && !strings.Contains(text, "%{") && !strings.HasPrefix(text, "\ufeff") &&
		strings.Count(text, "\r") == strings.Count(text, "\r\n")
}
