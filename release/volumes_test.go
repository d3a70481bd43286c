package release_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/release"
)

func database(tag, volumes string) string {
	return api(tag, "kind: stateful", "port: 5432", "replicas: 2", "volumes: {"+volumes+"}")
}

func TestVolumesGrowWithoutARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	sizes := func() string {
		return s.kubectl("get", "pvc/data-api-0", "pvc/data-api-1", "statefulset/api", "-o", "jsonpath={..requests.storage}")
	}
	s.deploy(database("1", "/data: {size: 1Gi}"))
	must(s.client.Restart(t.Context(), s.app, nil, release.Options{}))(t)
	pods := s.podIDs()

	outcome := s.deploy(database("1", "/data: {size: 2Gi}"))
	wantText(t, dump(outcome.Plan.Changes), "expands PersistentVolumeClaim/data-api-1 from 1Gi to 2Gi")
	wantEqual(t, []any{sizes(), s.podIDs()}, []any{"2Gi 2Gi 2Gi", pods})
	s.settled(database("1", "/data: {size: 2Gi}"))
	wantEqual(t, s.blocked(database("1", "/data: {size: 1Gi}"), []string{"cannot shrink"}, replace("StatefulSet/api")).Problems[0].Code, diag.VolumeShrinks)

	must(s.rollback(release.RollbackOptions{}))(t)
	wantEqual(t, []any{sizes(), s.podIDs()}, []any{"2Gi 2Gi 2Gi", pods})
	s.fail(release.RolledBack, database("2-missing", "/data: {size: 3Gi}"))
	wantEqual(t, sizes(), "3Gi 3Gi 3Gi")
}

func TestAGrownVolumeIsHealthyAfterAnotherServicesFailure(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(tag, size string) string {
		return api(tag) + "\n  db: {kind: stateful, replicas: 1, port: 80, image: 'db:1', volumes: {/data: {size: " + size + "}}}"
	}
	s.deploy(app("1", "1Gi"))
	for _, size := range []string{"2Gi", "3Gi", "4Gi"} {
		wantEqual(t, s.fail(release.RolledBack, app("2-missing", size)).Unready, nil)
	}
}

func TestAVolumeThatGoesIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(volumes string) string {
		return api("1", "replicas: 1", "volumes: {"+volumes+"}") + "\nclaims: {store: 1Gi}"
	}
	s.deploy(app(""))
	s.deploy(app("/data: {claim: store}"))
	wantText(t, dump(must(s.client.PlanRollback(t.Context(), s.app, release.RollbackOptions{}))(t).Warnings), "no longer mounts")
	wantText(t, s.plan(app("")).Warnings[0].Message, "no longer mounts PersistentVolumeClaim/store (1Gi) at /data")
	wantEqual(t, s.plan(app("/srv: {claim: store}")).Warnings, nil)
	wantText(t, strings.Join(strings.Fields(dump(s.plan(app("/data: empty")))), " "), "make that volume a claim again")
}

func TestAClassThatCannotExpandStopsThePlan(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	description := database("1", "/data: {size: 1Gi, class: fixed-size}")
	s.deploy(description)
	plan := s.blocked(strings.Replace(description, "1Gi", "2Gi", 1), []string{`its storage class "fixed-size" does not allow volume expansion`})
	wantEqual(t, plan.Problems[0].Code, diag.VolumeCannotGrow)
}

func TestANewMountPathNamesTheKeyThatKeepsTheData(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(database("1", "/data: {size: 1Gi}"))
	moved := database("1", "/var/db: {size: 1Gi}")
	_, err := s.try(moved, replace("StatefulSet/api"))
	wantError(t, err, release.ErrNotConfirmed, "empty volume at /var/db", "PersistentVolumeClaim/data-api-0 (1Gi)")
	wantEqual(t, s.plan(moved).RiskDetails[0].Remedy, diag.Remedy{Key: `services.api.volumes["/var/db"].name`, Value: "data"})

	s.deploy(database("1", "/var/db: {size: 1Gi, name: data}"))
	wantEqual(t, len(s.names("PersistentVolumeClaim")), 2)
	wantEqual(t, len(s.deploy(moved, replace("StatefulSet/api"), yes).Kept), 2)
	s.delete(release.DeleteOptions{DeleteData: true})
	wantEqual(t, s.names(""), nil)
}

func TestOtherWaysOntoAnEmptyVolume(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(name, tag, volume string) string {
		return idle("web") + "  " + name + ": {kind: stateful, replicas: 1, port: 80, image: 'db:" + tag + "', volumes: {" + volume + "}}"
	}
	wantRisk := func(description string) {
		t.Helper()
		wantText(t, strings.Join(s.plan(description).Risks, ""), "its data is in PersistentVolumeClaim/data-db-0")
	}
	s.deploy(app("db", "1", "/data: {size: 1Gi}"))
	wantRisk(app("db", "1", "/data: {size: 1Gi, subPath: pg}"))
	s.fail(release.RolledBack, app("store", "1-missing", "/data: {size: 1Gi}"), yes)
	wantRisk(app("store", "1", "/data: {size: 1Gi}"))
	s.deploy(idle("web"))
	wantRisk(app("db", "1", "/srv: {size: 1Gi}"))
	wantEqual(t, s.plan(app("db", "1", "/data: {size: 1Gi}")).Risks, nil)
}

func TestKeptClaimsAreMissedUnderANewName(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(name, volume string) string {
		return idle("web") + "  " + name + ": {kind: stateful, replicas: 1, port: 80, image: 'db:1', volumes: {" + volume + "}}"
	}
	wantRisk := func(description string) {
		t.Helper()
		_, err := s.try(description)
		wantError(t, err, release.ErrNotConfirmed, "empty volume", "its data is in PersistentVolumeClaim/data-db-0")
	}
	s.deploy(app("db", "/data: {size: 1Gi}"))
	_, err := s.try(app("postgres", "/data: {size: 1Gi}"), only("postgres"))
	wantError(t, err, release.ErrNotConfirmed, "its data is in PersistentVolumeClaim/data-db-0")
	s.deploy(idle("web"))
	wantRisk(app("postgres", "/data: {size: 1Gi}"))
	wantRisk(app("postgres", "/srv: {size: 1Gi}"))
	wantEqual(t, s.plan(strings.Replace(app("search", "/index: {size: 1Gi, name: data}"), "db:1", "search:1", 1)).Risks, nil)

	s.delete(release.DeleteOptions{})
	wantRisk(app("postgres", "/data: {size: 1Gi}"))
	wantRisk(app("db", "/srv: {size: 1Gi}"))
	wantRisk(app("postgres", "/srv: {claim: store}") + "\nclaims: {store: {size: 1Gi}}")
	wantEqual(t, s.plan(app("postgres", "/data: {size: 1Gi}")).RiskDetails[0].Remedy.Value, "data-db-0")
	wantEqual(t, s.plan(app("db", "/data: {size: 1Gi}")).Risks, nil)
	s.deploy(app("postgres", "/data: {claim: data-db-0}"))
}

func TestTwoPodsAreNotPutOnTheClaimOfOne(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(name, replicas, volume string) string {
		return idle("web") + "  " + name + ": {kind: stateful, replicas: " + replicas + ", port: 80, image: 'db:1', volumes: {/data: " + volume + "}}"
	}
	wantRisk := func(description string) {
		t.Helper()
		_, err := s.try(description)
		wantError(t, err, release.ErrNotConfirmed, "2 pods of postgres write to PersistentVolumeClaim/data-db-0")
	}
	s.deploy(app("db", "1", "{size: 1Gi}"))
	wantRisk(app("postgres", "2", "{claim: data-db-0}"))
	_, err := s.try(app("db", "1", "{size: 1Gi}") + "\n  backup: {replicas: 1, port: 80, image: 'backup:1', volumes: {/in: {claim: data-db-0}}}")
	wantError(t, err, release.ErrNotConfirmed, "2 pods of backup and db write to")
	s.deploy(app("postgres", "1", "{claim: data-db-0}"))
	wantRisk(app("postgres", "2", "{claim: data-db-0}"))
	_, err = s.client.Scale(t.Context(), s.app, release.ScaleOptions{Replicas: map[string]int{"postgres": 2}})
	wantError(t, err, release.ErrNotConfirmed, "2 pods of postgres")

	const declared = "\nclaims: {data-db-0: 1Gi, media-2024: 1Gi}"
	s.deploy(app("postgres", "2", "{claim: data-db-0, readOnly: true}") + declared)
	wantRisk(app("postgres", "2", "{claim: data-db-0}") + declared)
	wantEqual(t, s.plan(app("postgres", "2", "{claim: media-2024}, /old: {claim: data-db-0, readOnly: true}")+declared).Risks, nil)

	s.deploy(app("postgres", "2", "{claim: data-db-0}")+declared, yes)
	s.settled(app("postgres", "2", "{claim: data-db-0}") + declared)
	s.deploy(app("postgres", "1", "{claim: data-db-0}") + declared)
	_, err = s.rollback(release.RollbackOptions{})
	wantError(t, err, release.ErrNotConfirmed, "2 pods of postgres")
}

func TestAKeptClaimIsAskedAboutOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	service := func(name string) string {
		return "  " + name + ": {kind: stateful, replicas: 1, port: 80, image: '" + name + ":1', volumes: {/data: {size: 1Gi}}}\n"
	}
	s.deploy(idle("web") + "  db: {replicas: 1, port: 80, image: 'db:1', volumes: {/data: {claim: store}}}\nclaims: {store: 1Gi}")
	s.deploy(idle("web"))
	s.fail(release.RolledBack, idle("web")+strings.Replace(service("redis"), ":1", ":1-missing", 1), yes)
	_, err := s.try(idle("web") + service("redis"))
	wantError(t, err, release.ErrNotConfirmed, "its data is in PersistentVolumeClaim/store")
	s.deploy(idle("web")+service("redis"), yes)
	wantEqual(t, s.plan(idle("web")+service("redis")+service("minio")).Risks, nil)

	s.deploy(idle("web")+service("valkey"), yes)
	wantText(t, dump(s.plan(idle("web")+service("redis")).Warnings), "goes back to PersistentVolumeClaim/data-redis-0", "stays in PersistentVolumeClaim/data-valkey-0")
	s.deploy(idle("web") + service("redis"))
	wantEqual(t, s.plan(idle("web")+service("valkey")).Risks, nil)
}

func TestAnotherAppsKeptClaimIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := "services: {db: {kind: stateful, replicas: 1, port: 80, image: 'db:1', volumes: {/data: {size: 1Gi}}}}"
	s.deploy(db)
	s.delete(release.DeleteOptions{})
	wantEqual(t, s.plan(db).Warnings, nil)
	wantText(t, dump(s.named("other").plan(db).Warnings), "it would run on PersistentVolumeClaim/data-db-0", s.app.Namespace+"/shop")
}
