from django.contrib.auth.views import LogoutView
from django.urls import include, path

from rulfront.server.api.routes import api
from rulfront.server.models import Role
from rulfront.server.web.access import open_to
from rulfront.server.web.views import (
    accounts,
    common,
    errors,
    home,
    job,
    models,
    outlook,
    settings,
    setup,
    survey,
    unit,
    work_list,
)

_OF_A_FLEET = [
    path("", work_list.page, name="work-list"),
    path("capacity", work_list.set_capacity, name="capacity"),
    path("refresh", work_list.refresh, name="refresh"),
    path("export/<slug:form>", work_list.export, name="export"),
    path("jobs/<int:number>", job.page, name="job"),
    path("jobs/<int:number>/move", job.move, name="move-job"),
    path("unit", unit.page, name="unit"),
    path("events", unit.record, name="record"),
    path("events/<int:number>/withdraw", unit.withdraw, name="withdraw-event"),
    path("inspections", survey.inspect, name="inspect"),
    path("inspections/<int:number>/withdraw", survey.withdraw, name="withdraw-inspection"),
    path("lives", survey.lives, name="lives"),
    path("outlook", outlook.ahead, name="outlook"),
    path("track-record", outlook.track_record, name="track-record"),
    path("models", models.page, name="models"),
    path("models/train", models.train, name="train"),
    path("models/<int:number>", models.one, name="model"),
    path("models/<int:number>/use", models.use, name="use"),
    path("models/<int:number>/<slug:part>", models.file, name="model-file"),
    path("set-up", setup.page, name="set-up"),
    path("set-up/upload", setup.upload, name="upload"),
    path("set-up/batches/<int:number>/withdraw", setup.withdraw, name="withdraw-batch"),
    path("set-up/describe", setup.describe, name="describe"),
    path("set-up/check", setup.check, name="check"),
    path("set-up/costs", setup.costs, name="costs"),
    path("set-up/remove", setup.remove, name="remove-fleet"),
    path("schedule", settings.schedule, name="schedule"),
    path("schedule/test", settings.test_message, name="test-message"),
    path("activity", common.activity, name="activity"),
    path("activity/<int:number>/cancel", common.cancel, name="cancel"),
]
urlpatterns = [
    path("", home.page, name="home"),
    path("healthz", home.health, name="health"),
    path("charts.js", home.chart_script, name="chart-script"),
    path("sign-in", accounts.sign_in, name="sign-in"),
    path("sign-out", open_to(Role.VIEWER)(LogoutView.as_view()), name="sign-out"),
    path("welcome/<slug:secret>", accounts.welcome, name="welcome"),
    path("password", accounts.password, name="password"),
    path("settings", settings.page, name="settings"),
    path("settings/users", settings.add_user, name="add-user"),
    path("settings/users/<int:number>", settings.change_user, name="change-user"),
    path("settings/tokens", settings.add_token, name="add-token"),
    path("settings/tokens/<int:number>/revoke", settings.revoke_token, name="revoke-token"),
    path("fleets", home.fleets, name="fleets"),
    path("fleets/new", home.add_fleet, name="add-fleet"),
    path("fleets/<int:fleet>/", include(_OF_A_FLEET)),
    path("api/v1/", api.urls),
]
handler400, handler403, handler404, handler500 = errors.bad_request, errors.forbidden, errors.not_found, errors.fault
