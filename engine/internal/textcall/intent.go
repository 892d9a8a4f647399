package textcall

import (
	"slices"
	"strings"
	"unicode"
)

// maxRemark is how many bytes of the line before or after a call are read to tell whether the model means to make it.
const maxRemark = 300

// remark is a line of prose next to a call. It holds the line's words in lower case, with a space on each side of each.
// A colon counts as a word, and "." stands for the end of any sentence.
//
// Only English is understood. In another language a remark says nothing, and the call's form and place decide.
type remark string

func newRemark(line string) remark {
	line = strings.ReplaceAll(strings.ToLower(line), "e.g.", "for example")
	var words strings.Builder
	for i, r := range line {
		switch {
		case r == '\'' || r == '’':
			words.WriteByte('\'')
		case r == ':':
			words.WriteString(" : ")
		case strings.ContainsRune(".!?", r) && strings.HasPrefix(line[i+1:], " "):
			words.WriteString(" . ")
		case unicode.IsLetter(r):
			words.WriteRune(r)
		default:
			words.WriteByte(' ')
		}
	}
	return remark(" " + strings.Join(strings.Fields(words.String()), " ") + " ")
}

// lastRemark returns the last line of text that is not blank.
func lastRemark(text string) remark {
	text = strings.TrimRight(text, space)
	text = text[max(len(text)-maxRemark, 0):]
	return newRemark(text[strings.LastIndexByte(text, '\n')+1:])
}

// firstRemark returns the first line of text that is not blank.
func firstRemark(text string) remark {
	text = strings.TrimLeft(text, space)
	return newRemark(firstLine(text[:min(len(text), maxRemark)]))
}

func (r remark) isEmpty() bool { return strings.TrimSpace(string(r)) == "" }

func (r remark) has(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(string(r), " "+phrase+" ") })
}

func (r remark) startsWith(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.HasPrefix(string(r), " "+phrase+" ") })
}

func (r remark) lastSentence() remark {
	stop := strings.LastIndex(string(r), " . ")
	if stop < 0 {
		return r
	}
	return r[stop+len(" ."):]
}

// announcesAction reports whether the model says that it is about to do something other than explain.
func (r remark) announcesAction() bool {
	for _, opening := range []string{
		"i will", "i'll", "let me", "let's", "let us", "i am going to", "i'm going to", "i need to", "i should", "i must",
		"we will", "we'll", "we need to",
	} {
		_, after, found := strings.Cut(string(r), " "+opening+" ")
		rest := remark(" " + strings.TrimPrefix(after, "now "))
		if found && !rest.startsWith("not", "never", "know", "show", "explain", "give", "illustrate", "demonstrate", "describe", "quote") {
			return true
		}
	}
	sentence := remark(strings.TrimPrefix(string(r.lastSentence()), " now"))
	return sentence.startsWith("running", "checking", "reading", "looking", "searching", "listing", "writing", "editing",
		"creating", "fixing", "executing", "calling", "waiting")
}

// expectsResult reports whether a remark that follows a call assumes that the call was made.
func (r remark) expectsResult() bool {
	return r.announcesAction() || r.startsWith("this will", "that will", "it will", "this should", "this runs", "this command", "once")
}

// introducesExample reports whether the remark ends by saying that what follows is only shown.
func (r remark) introducesExample() bool {
	sentence := r.lastSentence()
	if sentence.has("here is an example", "here's an example") {
		return true
	}
	return strings.HasSuffix(string(sentence), " : ") && sentence.has(
		"for example", "for instance", "an example", "this example", "example :", "examples :", "example call",
		"format :", "format is :", "syntax :", "syntax is :", "like this :", "like so :", "look like :", "looks like :",
		"which i did not run", "which i didn't run", "without running", "would be :", "would write :", "you can write :")
}

// mentionsExample is weaker than introducesExample: the remark may just as well be about a file or a formatter.
func (r remark) mentionsExample() bool {
	return r.has("example", "examples", "format", "syntax") && !r.announcesAction()
}

// suggestsExample reports whether the remarks before and after a call suggest an example, where neither says so plainly.
func suggestsExample(before, after remark) bool {
	return !before.announcesAction() && (before.mentionsExample() || after.mentionsExample())
}

// meansToRun reports whether the remarks before and after a quoted call say that the model wants it run all the same.
func meansToRun(before, after remark) bool {
	switch {
	case before.introducesExample() || after.mentionsExample():
		return false
	case before.isEmpty():
		return after.expectsResult()
	}
	return before.announcesAction()
}
