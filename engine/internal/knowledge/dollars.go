package knowledge

import (
	"regexp"
	"strings"
)

// These patterns match text in which $1 and its like are code or money, and not placeholders.
const (
	// awk -F, '{print $1}' and sh -c 'echo $1'. Only what is inside the single quotes is the program's.
	quotedProgram = `\b(?:[gmn]?awk|perl|ruby|(?:ba|z)?sh)(?:[ \t]+-\w*[ \t]*(?:'[^']*'|"[^"]*"|[^\s'"])*)*[ \t]+'[^']*'`

	awkAction     = `\{[^{}\n]*\bprintf?[ (][^{}\n]*\}`
	shellFunction = `\w\(\) *\{(?:[^\n]*\}|(?s:.*?)\n[ \t]*\})`
	scriptName    = `(?:\b(?:dirname|basename|readlink -f|realpath)|[Uu]sage:) (?:-- )?"?\$0`
	replacement   = `(?:\.(?i:replace\w*)\(|\bpreg_replace\(|\bRewriteRule |=~ s/)[^\n]*`
	sqlParameter  = `\b(?:WHERE|AND|OR|SET) [\w."]+ *(?:[=<>!]+|I?LIKE|= ANY) *\(?\$\d|\b(?:LIMIT|OFFSET) \$\d|\bVALUES *\([^)\n]*\)|\$\d::\w`
	cellOrMoney   = `(?:\$[A-Z]{1,3}|\b(?:[A-Z]|US|AU|CA|NZ|HK))\$\d`
	formula       = `(?:^|\W)=[A-Z]{2,}\([^)\n]*\$\d+:\$\d`
	inlineMath    = `\$\d ?[-+^=\\][^$\n]*[^\s$]\$(?:[\s.,;:)]|$)`
	amount        = `\$\d(?:[.,]\d|k\b|bn\b|\pZ(?:million|billion|dollars?|USD)\b)|\b(?:costs?|costing|pays?|charges?|spend|worth)\pZ\$\d`
	namedPrice    = `\b(?:fee|price|fare|tip|cost)\pZ(?:is|was|of)\pZ\$\d`
	priceRange    = `\$\d(?: ?[-–] ?| to )\$?\d\d|\$\d[-–]\d`
	rate          = `\$\d(?:/|\pZ(?:an?|per)\pZ)(?:hr|hour|day|week|mo|month|yr|year|seat|user|call|request|unit|1?[KM]|million|GB)\b`
)

// literalDollars returns the indexes of the dollars that belong to code or to an amount of money.
func literalDollars(template string) map[int]bool {
	literal := map[int]bool{}
	mark := func(s span, onlyQuoted bool) {
		quoted := false
		for i := s.start; i < s.end; i++ {
			if template[i] == '\'' {
				quoted = !quoted
			}
			if template[i] == '$' && (quoted || !onlyQuoted) {
				literal[i] = true
			}
		}
	}
	for _, program := range findAll(quotedProgram, template) {
		mark(program, true)
	}
	for _, pattern := range []string{
		awkAction, shellFunction, scriptName, replacement, sqlParameter, formula, inlineMath, cellOrMoney, amount, namedPrice, priceRange, rate,
	} {
		for _, match := range findAll(pattern, template) {
			mark(match, false)
		}
	}
	for _, block := range codeBlocks(template) {
		_, code, _ := strings.Cut(template[block.start:block.end], "\n")
		isScript := strings.HasPrefix(strings.TrimSpace(code), "#!") || strings.Contains(code, `"$@"`) || strings.Contains(code, "$#")
		if isScript || equalsAnyFold(block.language, "awk", "perl", "sql", "pgsql", "plpgsql", "postgres", "postgresql", "nginx", "apache") {
			mark(block.span, false)
		}
	}
	return literal
}

// findAll compiles its pattern at each call: commands are rare, and starting the program is to cost nothing.
func findAll(pattern, text string) (spans []span) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringIndex(text, -1) {
		spans = append(spans, span{match[0], match[1]})
	}
	return spans
}
