package draft

import "github.com/probe/probe/internal/config"

func (s *Step) graphQL() *config.Tree { return nil }
