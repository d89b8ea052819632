package funcstest

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestFilesKeepTheContract(t *testing.T) {
	files := Files{"base": Folder(map[string]string{"a/b": "", "a.sls": ""})}
	listed, _ := files.List(t.Context(), "base")
	none, _ := files.List(t.Context(), "dev")
	_, err := files.Read(t.Context(), "dev", "a.sls")
	if fmt.Sprint(listed, none) != "[a.sls a/b] []" || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, %v and %v", listed, none, err)
	}
}
