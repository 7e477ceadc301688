import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("server", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Inspection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("made_by", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_by", models.TextField(blank=True)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                ("unit", models.TextField()),
                (
                    "finding",
                    models.CharField(choices=[("nothing", "Nothing found"), ("fault", "Fault found")], max_length=10),
                ),
                ("note", models.TextField(blank=True)),
                ("deviation", models.FloatField()),
                ("read_at", models.JSONField()),
                ("fleet", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
            ],
            options={
                "ordering": ("id",),
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Survey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("alerts", models.JSONField(null=True)),
                ("life_page", models.TextField(blank=True)),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("fleet", models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="server.fleet")),
            ],
        ),
    ]
