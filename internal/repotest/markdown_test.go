package repotest

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A page is what the tests need of a Markdown file.
type page struct {
	samples []excerpt // its blocks of Go
	links   []excerpt // their targets
	anchors map[string]bool
}

// An excerpt is a part of a page, and the line on which it starts.
type excerpt struct {
	line int
	text string
}

var (
	heading = regexp.MustCompile(`^#+ +(.*)`)
	// codeSpan finds text such as `Tracker[K](r)`, which only looks like a link.
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)|^\[[^]]+\]: +(\S+)|(?:src|srcset|href)="([^"]+)"`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readPage(t *testing.T, path string) page {
	t.Helper()
	p := page{anchors: map[string]bool{}}
	var block *excerpt // nil outside a fence
	var language string
	for i, line := range strings.Split(readUnindented(t, path), "\n") {
		info, fence := strings.CutPrefix(line, "```")
		switch {
		case fence && block == nil:
			block, language = &excerpt{line: i + 1}, info
		case fence:
			if language == "go" {
				p.samples = append(p.samples, *block)
			}
			block = nil
		case block != nil:
			block.text += line + "\n"
		default:
			p.addProse(i+1, line)
		}
	}
	if block != nil {
		t.Errorf("%s:%d: the block has no end", path, block.line)
	}
	return p
}

func (p *page) addProse(number int, line string) {
	for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
		p.links = append(p.links, excerpt{number, m[1] + m[2] + m[3]})
	}
	if m := heading.FindStringSubmatch(line); m != nil {
		// This is how GitHub names a heading, and numbers those that repeat.
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
		anchor := name
		for n := 1; p.anchors[anchor]; n++ {
			anchor = name + "-" + strconv.Itoa(n)
		}
		p.anchors[anchor] = true
	}
}

var margins = regexp.MustCompile(`(?m)^[ \t]+|\r$`)

func readUnindented(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return margins.ReplaceAllString(string(text), "")
}
