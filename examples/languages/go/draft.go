package ports

import "testing"

func TestParsePort(t *testing.T) {
	tests := []struct {
		name, text string
		want       int
	}{
		{"lowest", "1", 1},
		{"highest", "65535", 65535},
		{"by name", "http", 80},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got, err := ParsePort(tt.text); err != nil || got != tt.want {
				t.Errorf("got %d, %v; want %d", got, err, tt.want)
			}
		})
	}
}

func TestParsePortRefusesZero(t *testing.T) {
	if _, err := ParsePort("0"); err == nil {
		t.Error("want an error")
	}
}
