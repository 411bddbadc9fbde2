package main

import (
	"fmt"
	"os"
	"strings"
)

// updatePage rewrites the generated parts of a Markdown file, and keeps the rest.
func updatePage(path string, r *report) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	sections := r.sections()
	for _, table := range r.tables {
		sections = append(sections, section{table.Name + "-rows", scenarios(table)})
	}
	page := string(old)
	for _, s := range sections {
		if page, err = replaceSection(page, s); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return os.WriteFile(path, []byte(page), 0o644)
}

// replaceSection replaces what stands between <!-- bench:name --> and
// <!-- /bench:name -->.
func replaceSection(page string, s section) (string, error) {
	open, end := "<!-- bench:"+s.name+" -->", "<!-- /bench:"+s.name+" -->"
	before, rest, opened := strings.Cut(page, open)
	_, after, ended := strings.Cut(rest, end)
	if !opened || !ended {
		return "", fmt.Errorf("no %s followed by %s", open, end)
	}
	return before + open + "\n\n" + s.body + "\n" + end + after, nil
}
