package insider

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An exported name that mentions an internal type would promise that type too, and .ci/api would not notice a change to it.
func TestPublicPackagesMentionInternalTypesOnlyBehindTheKey(t *testing.T) {
	var mentions []string
	for _, folder := range []string{"checks", "scheduler", "alerting", "store", "web"} {
		names, _ := filepath.Glob(filepath.Join("..", "..", folder, "*.go")) // the pattern is well formed
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for _, mention := range internalTypesIn(file) {
				mentions = append(mentions, folder+" exports "+mention)
			}
		}
	}
	// No other program can make a turns.Fleet, since its methods take internal types.
	if want := []string{"checks exports turns.Fleet"}; !slices.Equal(mentions, want) {
		t.Errorf("got %q, want only %q; see Promises in CONTRIBUTING.md", mentions, want)
	}
}

// internalTypesIn lists the types of internal packages that a file's exported declarations mention.
func internalTypesIn(file *ast.File) (found []string) {
	isInternal := map[string]bool{}
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		isInternal[name] = strings.Contains(imported, "/internal/")
	}
	within := func(declared ast.Node) (types []string) {
		for node := range ast.Preorder(declared) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if from, ok := selector.X.(*ast.Ident); ok && isInternal[from.Name] {
					types = append(types, from.Name+"."+selector.Sel.Name)
				}
			}
		}
		return types
	}
	ast.FileExports(file)
	for node := range ast.Preorder(file) {
		switch declared := node.(type) {
		case *ast.TypeSpec:
			found = append(found, within(declared)...)
		case *ast.FuncDecl:
			if types := within(declared.Type); hasPublicReceiver(declared) && !slices.Contains(types, "insider.Key") {
				found = append(found, types...)
			}
			declared.Body = nil // its local types are not exported
		}
	}
	return found
}

// hasPublicReceiver is true for a plain function too.
func hasPublicReceiver(function *ast.FuncDecl) bool {
	if function.Recv == nil {
		return true
	}
	for node := range ast.Preorder(function.Recv.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name.IsExported()
		}
	}
	return false
}
