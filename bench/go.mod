module github.com/cloudretry/cloudretry/bench

go 1.26.0

require (
	github.com/cloudretry/cloudretry v0.0.0
	github.com/cloudretry/cloudretry/examples v0.0.0
)

require (
	github.com/avast/retry-go/v4 v4.7.0 // indirect
	github.com/failsafe-go/failsafe-go v0.9.8 // indirect
	github.com/sethvargo/go-retry v0.5.0 // indirect
)

replace github.com/cloudretry/cloudretry => ..

replace github.com/cloudretry/cloudretry/examples => ../examples
