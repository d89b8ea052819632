package console

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func get(path, etag string) *httptest.ResponseRecorder {
	mux, w, r := http.NewServeMux(), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	Mount(mux)
	r.Header.Set("If-None-Match", etag)
	mux.ServeHTTP(w, r)
	return w
}

func TestFilesAreServedUnderThePolicy(t *testing.T) {
	for path, kind := range map[string]string{"/": "text/html", "/console/main.js": "text/javascript", "/console/style/base.css": "text/css"} {
		w := get(path, "")
		if w.Code != http.StatusOK || !strings.HasPrefix(w.Header().Get("Content-Type"), kind) || w.Header().Get("Content-Security-Policy") != policy {
			t.Errorf("%s: got %d with %v", path, w.Code, w.Header())
		}
		if again := get(path, w.Header().Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s, unchanged: got %d", path, again.Code)
		}
	}
	for _, path := range []string{"/console/none.js", "/console/lib", "/console/%2e%2e/console.go", "/nodes"} {
		if w := get(path, ""); w.Code != http.StatusNotFound {
			t.Errorf("%s: got %d", path, w.Code)
		}
	}
}

// Not every browser enforces trusted types, so the sources are checked too.
func TestNoFileParsesMarkupOrReachesOut(t *testing.T) {
	forbidden := regexp.MustCompile(`(inner|outer)HTML|insertAdjacentHTML|setHTML|document\.write|DOMParser|\beval\(|new Function|https?://[\w.]+`)
	err := fs.WalkDir(web, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := web.ReadFile(name)
		for _, found := range forbidden.FindAllString(string(text), -1) {
			if found != "http://www.w3.org" { // the name of SVG's namespace
				t.Errorf("%s has %s", name, found)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
