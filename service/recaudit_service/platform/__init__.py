"""What every feature stands on: settings, the database, storage, the broker, problems and jobs."""
