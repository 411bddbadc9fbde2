package scenario

import "testing"

func TestTargets(t *testing.T) {
	cond := Standard()
	if raceDetector || testing.Short() {
		cond.Seeds = 1
	}
	for _, table := range Tables() {
		for _, row := range table.Rows {
			t.Run(row.Name, func(t *testing.T) {
				if !row.Alone {
					t.Parallel()
				}
				for _, f := range row.Measure(t, Cloudretry, cond).Figures {
					if f.Met() {
						t.Logf("%s: %v %s", f.Name, f, parenthesized(f.Target()))
					} else {
						t.Errorf("%s: %v (%.4g), want %s", f.Name, f, f.Value, f.Target())
					}
				}
			})
		}
	}
}

func parenthesized(s string) string {
	if s == "" {
		return ""
	}
	return "(" + s + ")"
}
