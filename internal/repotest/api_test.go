package repotest

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

// A type of backoff/v4, x/time or an SDK in the core's API would tie every user
// to that library's major version.
func TestTheCoreExposesOnlyItsOwnAndStandardTypes(t *testing.T) {
	for _, name := range []string{"classify", "ratelimit", "budget", "retry", "fleet"} {
		for _, path := range exposedBy(t, name) {
			if !isStandard(path) && (short(path) == path || strings.Contains(path, "/internal/")) {
				t.Errorf("the API of %s has a type from %s", name, path)
			}
		}
	}
}

func TestAnAdapterExposesItsSDK(t *testing.T) {
	const want = "github.com/aws/aws-sdk-go-v2/aws"
	if got := exposedBy(t, "retry/awsretry"); !slices.Contains(got, want) {
		t.Errorf("found types from %v, but none from %s", got, want)
	}
}

// exposedBy returns the packages whose types a user of the named one can reach.
func exposedBy(t *testing.T, name string) []string {
	t.Helper()
	files := map[string]string{}
	for _, p := range list(t, "-export", "-deps", "./"+name) {
		files[p.ImportPath] = p.Export
	}
	open := func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(module + "/" + name)
	if err != nil {
		t.Fatal(err)
	}
	s := surface{seen: map[types.Type]bool{}}
	for _, name := range pkg.Scope().Names() {
		s.addExported(pkg.Scope().Lookup(name))
	}
	slices.Sort(s.packages)
	return slices.Compact(s.packages)
}

// A surface collects the packages of the types in an API.
type surface struct {
	seen     map[types.Type]bool
	packages []string
}

func (s *surface) addExported(o types.Object) {
	if o.Exported() {
		s.add(o.Type())
	}
}

func (s *surface) add(typ types.Type) {
	if s.seen[typ] {
		return
	}
	s.seen[typ] = true
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		s.addNamed(typ)
	case *types.Struct:
		for field := range typ.Fields() {
			s.addExported(field)
		}
	case *types.Interface:
		for embedded := range typ.EmbeddedTypes() {
			s.add(embedded)
		}
		for method := range typ.Methods() {
			s.addExported(method)
		}
	case *types.Signature:
		s.add(typ.Params())
		s.add(typ.Results())
		for param := range typ.TypeParams().TypeParams() {
			s.add(param.Constraint())
		}
	case *types.Tuple:
		for v := range typ.Variables() {
			s.add(v.Type())
		}
	case *types.Map:
		s.add(typ.Key())
		s.add(typ.Elem())
	case interface{ Elem() types.Type }: // a pointer, slice, array or channel
		s.add(typ.Elem())
	}
}

func (s *surface) addNamed(typ *types.Named) {
	for arg := range typ.TypeArgs().Types() {
		s.add(arg)
	}
	pkg := typ.Obj().Pkg()
	if pkg == nil {
		return // error, comparable
	}
	s.packages = append(s.packages, pkg.Path())
	if short(pkg.Path()) == pkg.Path() {
		return // what is inside it is not ours to answer for
	}
	s.add(typ.Underlying())
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		s.addExported(method.Obj())
	}
}
