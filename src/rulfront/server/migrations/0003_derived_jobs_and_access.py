import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("server", "0002_surveys_and_inspections"),
    ]

    operations = [
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reader", models.CharField(db_index=True, max_length=64)),
                ("text", models.TextField()),
                ("is_refusal", models.BooleanField()),
                ("form", models.TextField(blank=True)),
                ("typed", models.JSONField(default=dict)),
                ("shown_on", models.TextField(blank=True)),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("led_to", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="batch",
            name="held",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="fleet",
            name="revision",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="fleet",
            name="source_name",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="fleet",
            name="source_starts",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="job",
            name="reopened_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="forecast",
            name="digests",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="job",
            name="closed_by",
            field=models.CharField(
                blank=True,
                choices=[("decision", "Decision"), ("event", "Event"), ("tables", "Tables"), ("list", "List")],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="marked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="marked_read_at",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="note",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="job",
            name="planned_by",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="job",
            name="retracted_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="tables_end",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="tables_say",
            field=models.CharField(
                blank=True,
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
        migrations.AddField(
            model_name="job",
            name="touched_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="jobstep",
            name="time",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="subscription",
            name="since",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="token",
            name="owner",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="fleets",
            field=models.ManyToManyField(blank=True, to="server.fleet"),
        ),
        migrations.AddField(
            model_name="user",
            name="limited",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="user",
            name="times_switched_off",
            field=models.IntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="event",
            name="kind",
            field=models.CharField(
                choices=[
                    ("failure", "Failure"),
                    ("replacement", "Replacement"),
                    ("retirement", "Retirement"),
                    ("note", "Note"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="work",
            name="errand",
            field=models.CharField(
                choices=[
                    ("check", "Reading the tables"),
                    ("forecast", "Making the work list"),
                    ("collect", "Collecting new data"),
                    ("train", "Making a model"),
                    ("notify", "Announcing jobs"),
                    ("message", "Sending a test message"),
                    ("upkeep", "Checking the stored data"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("made_by", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_by", models.TextField(blank=True)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                (
                    "state",
                    models.CharField(
                        blank=True,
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
                ("time", models.FloatField(null=True)),
                ("note", models.TextField(blank=True)),
                ("was_marked", models.BooleanField(default=False)),
                ("fleet", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="decisions", to="server.job"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("address", models.CharField(max_length=64)),
                ("to_replace", models.BooleanField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("job", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.job")),
            ],
        ),
        migrations.CreateModel(
            name="Trouble",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("list", "The work list could not be made"),
                            ("damage", "Stored data is damaged"),
                            ("lost list", "A past list is lost"),
                            ("inbox", "A file in the inbox was refused"),
                            ("source", "A source could not be read"),
                            ("channel", "A message could not be sent"),
                            ("costs", "New costs are not in use"),
                            ("work", "Some work failed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("subject", models.TextField(blank=True)),
                ("text", models.TextField()),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_seen", models.DateTimeField(default=django.utils.timezone.now)),
                ("is_dismissed", models.BooleanField(default=False)),
                ("fleet", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
            ],
            options={
                "ordering": ("id",),
            },
        ),
    ]
