package fetch

import (
	"context"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// A page with more elements than maxElements, or nested deeper than maxDepth, comes back as plain text: converting
	// it would take too long, and cannot be interrupted.
	maxElements = 50_000
	maxDepth    = 100
	// A page also comes back as plain text if it has more than maxTags tags, or more than maxIndented bytes of indented
	// text. Text counts once for each list item or quotation around it.
	maxIndented = 4 << 20
	maxTags     = 4 * maxElements
	// maxSpan is the most rows or columns that one cell of a table may fill.
	maxSpan = 20
	// maxBase bounds a page's own base address, which each of its links repeats.
	maxBase = 512
)

// markdown converts a page, without what surrounds its content.
func markdown(ctx context.Context, page string, address *url.URL) (string, error) {
	if strings.Count(page, "<") > maxTags {
		return plainText(page), nil
	}
	doc, err := html.Parse(&interruptible{ctx.Err, strings.NewReader(page)})
	if err != nil {
		return plainText(page), ctx.Err()
	}
	p := pruner{base: address}
	p.prune(doc, 0, 0)
	if p.elements > maxElements || p.tooDeep || p.indented > maxIndented {
		return plainText(page), nil
	}
	if len(p.mains) == 1 && p.mains[0].FirstChild != nil {
		doc = p.mains[0]
		doc.Parent.RemoveChild(doc)
	}
	for n := range doc.Descendants() {
		p.resolveLinks(n)
	}
	c := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin(
		table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
		table.WithHeaderPromotion(true))))
	// The reader is a model, to which a < b is clearer than its entity.
	brackets := strings.NewReplacer("&lt;", "<", "&gt;", ">")
	c.Register.TextTransformer(func(_ converter.Context, text string) string { return brackets.Replace(text) }, converter.PriorityLate)
	out, err := c.ConvertNode(doc, converter.WithContext(ctx))
	text := string(out)
	if title := strings.Join(strings.Fields(p.title), " "); title != "" && text != "" && !strings.HasPrefix(text, "# ") {
		text = "# " + title + "\n\n" + text
	}
	return text, err
}

// interruptible lets a cancel stop the parser.
type interruptible struct {
	stopped func() error
	io.Reader
}

func (r *interruptible) Read(p []byte) (int, error) {
	if err := r.stopped(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// pruner removes what a reader would not see or want, and measures the page.
type pruner struct {
	base     *url.URL
	title    string
	mains    []*html.Node
	elements int
	indented int
	tooDeep  bool
}

func attribute(n *html.Node, key string) (value string, ok bool) {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return n.Attr[i].Val, true
	}
	return "", false
}

func unwanted(tag atom.Atom) bool {
	return slices.Contains([]atom.Atom{atom.Script, atom.Style, atom.Template, atom.Svg, atom.Nav, atom.Iframe, atom.Noscript, atom.Select}, tag)
}

func (p *pruner) prune(parent *html.Node, depth, indents int) {
	if parent.DataAtom == atom.Li || parent.DataAtom == atom.Blockquote {
		indents++
	}
	p.tooDeep = p.tooDeep || depth > maxDepth
	for _, n := range slices.Collect(parent.ChildNodes()) {
		p.indented += indents * len(n.Data)
		if n.Type != html.ElementNode {
			continue
		}
		p.elements++
		source, _ := attribute(n, "src")
		if _, hidden := attribute(n, "hidden"); hidden || unwanted(n.DataAtom) || strings.HasPrefix(source, "data:") {
			parent.RemoveChild(n)
			continue
		}
		n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool {
			span, _ := strconv.Atoi(strings.TrimSpace(a.Val))
			return (a.Key == "colspan" || a.Key == "rowspan") && (span < 1 || span > maxSpan)
		})
		href, _ := attribute(n, "href")
		switch {
		case n.DataAtom == atom.Title && n.FirstChild != nil:
			p.title = n.FirstChild.Data
		case n.DataAtom == atom.Main:
			p.mains = append(p.mains, n)
		case n.DataAtom == atom.Base:
			if base, err := p.base.Parse(href); err == nil && len(href) < maxBase {
				p.base = base
			}
		}
		p.prune(n, depth+1, indents)
	}
}

// resolveLinks makes the links of n ones that can be fetched. A link within the page stays short.
func (p *pruner) resolveLinks(n *html.Node) {
	for i, a := range n.Attr {
		if a.Key != "href" && a.Key != "src" || strings.HasPrefix(a.Val, "#") {
			continue
		}
		if u, err := p.base.Parse(strings.TrimSpace(a.Val)); err == nil {
			n.Attr[i].Val = u.String()
		}
	}
}

// plainText returns the text of a page without markup. It takes linear time, whatever the page's shape.
func plainText(page string) string {
	var out strings.Builder
	var skipped bool
	for z := html.NewTokenizer(strings.NewReader(page)); ; {
		switch kind := z.Next(); kind {
		case html.ErrorToken:
			return strings.TrimSpace(out.String())
		case html.TextToken:
			if words := strings.Fields(string(z.Text())); len(words) > 0 && !skipped {
				out.WriteString(strings.Join(words, " ") + " ")
			}
		default:
			name, _ := z.TagName()
			tag := atom.Lookup(name)
			skipped = kind == html.StartTagToken && (tag == atom.Script || tag == atom.Style)
			blocks := []atom.Atom{atom.P, atom.Div, atom.Br, atom.Li, atom.Tr, atom.Dt, atom.Pre, atom.H1, atom.H2, atom.H3, atom.H4}
			if slices.Contains(blocks, tag) && !strings.HasSuffix(out.String(), "\n") {
				out.WriteByte('\n')
			}
		}
	}
}
