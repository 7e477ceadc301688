import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("username", models.CharField(max_length=100, unique=True, verbose_name="name")),
                ("role", models.IntegerField(choices=[(1, "Viewer"), (2, "Planner"), (3, "Administrator")], default=1)),
                ("is_active", models.BooleanField(default=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Fleet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                ("simulated", models.BooleanField(default=False)),
                ("roles", models.JSONField(default=dict)),
                ("options", models.JSONField(default=dict)),
                ("failure_cost", models.FloatField(null=True)),
                ("replacement_cost", models.FloatField(null=True)),
                ("currency", models.CharField(blank=True, max_length=12)),
                ("lead_time", models.FloatField(default=0)),
                ("every", models.FloatField(default=0)),
                ("time_unit", models.TextField(blank=True)),
                ("rule", models.CharField(blank=True, max_length=300)),
                ("live", models.BooleanField(default=False)),
                ("capacity", models.PositiveIntegerField(null=True)),
                (
                    "schedule",
                    models.CharField(
                        choices=[
                            ("off", "Off"),
                            ("hourly", "Every hour"),
                            ("daily", "Every day"),
                            ("weekly", "Every week"),
                        ],
                        default="off",
                        max_length=10,
                    ),
                ),
                ("weekday", models.IntegerField(default=0)),
                ("hour", models.IntegerField(default=6)),
                ("next_run", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("role", models.IntegerField(choices=[(1, "Viewer"), (2, "Planner")], default=1)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("made_by", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Audit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("stamp", models.TextField()),
                ("found", models.JSONField()),
                ("fleet", models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("unit", models.TextField()),
                ("component", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("planned", "Planned"),
                            ("done", "Done"),
                            ("dismissed", "Dismissed"),
                            ("failed", "Failed first"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("began", models.FloatField()),
                ("read_at", models.FloatField()),
                ("marked", models.FloatField(null=True)),
                ("planned_for", models.FloatField(null=True)),
                ("closed_by_data", models.BooleanField(default=False)),
                ("version", models.IntegerField(default=1)),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("changed_by", models.TextField()),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("fleet", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("made_by", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_by", models.TextField(blank=True)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                ("unit", models.TextField()),
                ("component", models.TextField(blank=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("failure", "Failure"), ("replacement", "Replacement"), ("note", "Note")],
                        max_length=12,
                    ),
                ),
                ("time", models.FloatField()),
                ("note", models.TextField(blank=True)),
                ("fleet", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
                ("job", models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="server.job")),
            ],
            options={
                "ordering": ("id",),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="JobStep",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("planned", "Planned"),
                            ("done", "Done"),
                            ("dismissed", "Dismissed"),
                            ("failed", "Failed first"),
                        ],
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("made_by", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="steps", to="server.job"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("channel", models.TextField()),
                ("told_of", models.BigIntegerField()),
                ("error", models.TextField(blank=True)),
                ("fleet", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
            ],
        ),
        migrations.CreateModel(
            name="TrainedModel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("asked", models.JSONField()),
                ("made_by", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("use it", "Use it"),
                            ("held out", "Pays on held-out units"),
                            ("not yet shown", "Not yet shown"),
                            ("do not use it", "Do not use it"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "fleet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="models", to="server.fleet"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Forecast",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=32, unique=True)),
                ("progress", models.FloatField()),
                ("on_record", models.BooleanField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("fleet", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
                ("model", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="server.trainedmodel")),
            ],
        ),
        migrations.AddField(
            model_name="fleet",
            name="in_use",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="server.trainedmodel"
            ),
        ),
        migrations.CreateModel(
            name="Adoption",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("made_by", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("model", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.trainedmodel")),
            ],
        ),
        migrations.CreateModel(
            name="Work",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "errand",
                    models.CharField(
                        choices=[
                            ("check", "Reading the tables"),
                            ("forecast", "Making the work list"),
                            ("collect", "Collecting new data"),
                            ("train", "Training"),
                            ("message", "Sending a test message"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("finished", "Finished"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("share", models.FloatField(null=True)),
                ("starts", models.IntegerField(default=0)),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("fleet", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
                (
                    "model",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="server.trainedmodel"),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("made_by", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_by", models.TextField(blank=True)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                (
                    "holds",
                    models.CharField(
                        choices=[
                            ("readings", "Readings"),
                            ("failures", "Failures"),
                            ("replacements", "Replacements"),
                            ("events", "Work orders"),
                            ("assets", "Assets"),
                            ("alarms", "Alarms"),
                        ],
                        max_length=12,
                    ),
                ),
                ("name", models.TextField()),
                ("digest", models.CharField(max_length=64)),
                ("file", models.CharField(max_length=64)),
                ("rows", models.IntegerField()),
                ("first", models.FloatField(null=True)),
                ("day_first", models.BooleanField(null=True)),
                ("decimal", models.CharField(blank=True, max_length=1)),
                ("notices", models.JSONField(default=list)),
                ("fleet", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
            ],
            options={
                "ordering": ("id",),
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("withdrawn_at", None)),
                        fields=("fleet", "holds", "digest"),
                        name="sent_once",
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["fleet", "state"], name="server_job_fleet_i_3447d2_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["fleet", "unit"], name="server_job_fleet_i_d692a4_idx"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ("open", "planned"))),
                fields=("fleet", "unit", "component"),
                name="one_open_job",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["fleet", "unit"], name="server_even_fleet_i_66a87e_idx"),
        ),
        migrations.AddIndex(
            model_name="work",
            index=models.Index(fields=["fleet", "status"], name="server_work_fleet_i_d80ae2_idx"),
        ),
    ]
