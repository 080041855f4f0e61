package repeats

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestCopyWaitsForTheFirstAndActsOnlyIfThatFailed(t *testing.T) {
	for _, firstErr := range []error{nil, errors.New("the disk is full")} {
		synctest.Test(t, func(t *testing.T) {
			var book Book
			key := DigestOf("k")
			go book.Once(t.Context(), key, key, func() (Answer, error) { //nolint:errcheck // it is firstErr
				time.Sleep(time.Second)
				return Answer{Status: 1}, firstErr
			})
			synctest.Wait()
			second := func() (Answer, error) { return Answer{Status: 2}, nil }

			impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			if _, _, err := book.Once(impatient, key, key, second); err == nil {
				t.Error("a copy that could not wait was carried out")
			}
			answer, repeated, err := book.Once(t.Context(), key, key, second)
			if err != nil || repeated != (firstErr == nil) || repeated != (answer.Status == 1) {
				t.Errorf("after %v: %+v, %t, %v", firstErr, answer, repeated, err)
			}
		})
	}
}

func TestAnswersAreForgottenAfterADayOrWhenTheyFillTheBook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var book Book
		isRepeat := func(name string, size int) bool {
			key := DigestOf(name)
			answer := Answer{Header: http.Header{"Location": {strings.Repeat("a", size/2)}}, Body: make([]byte, size/2)}
			_, repeated, _ := book.Once(t.Context(), key, key, func() (Answer, error) { return answer, nil })
			return repeated
		}
		isRepeat("a", 0)
		time.Sleep(23 * time.Hour)
		if !isRepeat("a", 0) {
			t.Error("forgotten within a day")
		}
		time.Sleep(2 * time.Hour)
		if isRepeat("a", 0) {
			t.Error("kept for over a day")
		}
		for i := range 9 {
			isRepeat(strconv.Itoa(i), 1<<20)
		}
		if !isRepeat("8", 0) || isRepeat("a", 0) {
			t.Error("the oldest should go first")
		}
	})
}
